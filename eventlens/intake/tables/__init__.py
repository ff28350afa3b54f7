"""From a raw table and its roles to an event log or an order history."""
