"""Parameters and recipes."""
