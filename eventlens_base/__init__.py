"""What both cores stand on. It knows nothing of events or orders, and is not public."""
