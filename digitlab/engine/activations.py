"""What a unit does with its weighted sum. Each function returns its value and its slope."""

import numpy as np

from digitlab.engine.jit import kernel
from digitlab.engine.layout import ONE, RELU, SIGMOID, TANH, TWO, ZERO, Real, Vector


@kernel
def exp(x: Real) -> Real:
    """e to the x, for x within 80 of zero. Unlike the C library's, it runs on vectors."""
    twos = np.rint(x * np.float32(1 / np.log(2)))
    r = np.float32(x - twos * np.float32(np.log(2)))  # e^x = 2^twos * e^r, and r is small
    square = r * r
    low = ONE + r + square * (np.float32(1 / 2) + r * np.float32(1 / 6))
    high = np.float32(1 / 24) + r * np.float32(1 / 120) + square * np.float32(1 / 720)
    power_of_two = np.int32((np.int32(twos) + 127) << 23).view(np.float32)
    return (low + square * square * high) * power_of_two


@kernel
def sigmoid(z: Real) -> tuple[Real, Real]:
    y = ONE / (ONE + exp(-z))
    y = np.float32(0.99999) if z > np.float32(10) else y  # clipped, as in the article's listing
    y = np.float32(0.00001) if z < np.float32(-10) else y
    return y, y * (ONE - y)


@kernel
def tanh(z: Real) -> tuple[Real, Real]:
    y = TWO / (ONE + exp(-TWO * min(max(z, np.float32(-20)), np.float32(20)))) - ONE
    return y, ONE - y * y


@kernel
def relu(z: Real) -> tuple[Real, Real]:
    return max(z, ZERO), np.float32(z > ZERO)


@kernel
def activate(activation: int, values: Vector, slopes: Vector, count: int) -> None:
    """Turn the first `count` weighted sums into outputs, in place, and note their slopes."""
    if activation == SIGMOID:
        for j in range(count):
            values[j], slopes[j] = sigmoid(values[j])
    elif activation == TANH:
        for j in range(count):
            values[j], slopes[j] = tanh(values[j])
    elif activation == RELU:
        for j in range(count):
            values[j], slopes[j] = relu(values[j])


@kernel
def softmax(values: Vector, count: int) -> None:
    """Turn the first `count` weighted sums into shares of 1, in place."""
    largest, total = values[0], ZERO
    for j in range(count):
        largest = max(largest, values[j])
    for j in range(count):
        values[j] = exp(max(values[j] - largest, np.float32(-40)))
        total += values[j]
    for j in range(count):
        values[j] /= total
