"""The mathematics, in NumPy alone. Start reading at `backprop.py`.

It runs as it stands when `train.compiled` is false. Otherwise `compiled/` compiles these functions.
"""
