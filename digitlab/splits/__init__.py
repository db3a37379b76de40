"""Choosing each split's images, and shrinking them to the network's input."""
