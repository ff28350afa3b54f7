"""The repeat ranker: each candidate item's chance of being in the next order."""
