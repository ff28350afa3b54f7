"""The MM-RNN and the recurrent baselines: their parts, and how they are trained."""
