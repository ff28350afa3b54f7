"""The Customers page: whom to contact, about what, and how far that can be trusted."""
