"""What a fitted model says about customers, and sweeps over its settings."""
