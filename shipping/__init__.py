"""The pipeline that makes the shipped model, models/mnist.npz. See docs/recipes.md."""
