"""Stage 1: a sparse multivariate Hawkes process, whose edges are the network."""
