"""Held-out figures of a model, beside those of simple baselines."""
