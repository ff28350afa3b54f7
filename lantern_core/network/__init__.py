"""Stage 1: which markers cause which, as rates in continuous time."""
