"""The tabs of the Customers page."""
