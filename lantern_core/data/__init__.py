"""The log: how it is read, held and split."""
