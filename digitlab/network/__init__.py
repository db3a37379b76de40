"""The mathematics, in NumPy alone. Start reading at `backprop.py`.

Everything here runs as it stands when `train.compiled` is false. Otherwise `compiled/` compiles
these same functions, and swaps those marked "Primitive" for faster bodies with the same result.
"""
