"""Sweeps over kappa, t0 and seeds."""
