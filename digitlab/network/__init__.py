"""The mathematics, in NumPy alone. Start reading at `backprop.py`.

It runs as it stands when `train.compiled` is false. Otherwise `compiled/` compiles these functions,
and puts a tuned version in the place of each one that is marked "Primitive". You may edit any of
them. Once a primitive has changed, everything runs as plain Python, and a line says so.
"""
