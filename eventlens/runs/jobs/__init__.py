"""A module for each kind of run, whose `train_KIND` function is the job that the queue calls."""
