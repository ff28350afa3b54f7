"""The pieces of the Cascades page."""
