"""Eventlens: everything that the two models need around them."""
