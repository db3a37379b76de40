"""Writing a user's project, and bringing an older one up to date."""
