"""The pieces of the Orders page."""
