"""Order histories as arrays: how they are read, named and split."""
