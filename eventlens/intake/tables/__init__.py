"""A sheet and its roles -> an event log or an order history, with an account of every row."""
