"""Stages 2 and 3: the neural generator of cascades, and its training."""
