"""When customers order: the hazard model, and the baselines that it is judged against."""
