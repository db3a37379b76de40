"""Errors, files, and the records that stages hand on."""
