"""Measuring models on held-out orders, beside the baselines."""
