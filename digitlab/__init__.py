"""A small neural network that reads handwritten digits, and explains each of its errors."""
