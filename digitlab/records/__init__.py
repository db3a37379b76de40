"""The records that one stage hands to the next: a data set, its splits, and a history."""
