"""The tabs of the Cascades page."""
