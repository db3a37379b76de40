"""The user's project on disk, and what git and DVC know of it."""
