"""Generated pages, and training the two networks that ship on them. No stage uses this."""
