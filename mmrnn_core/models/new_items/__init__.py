"""The likeliest items that a customer has never bought."""
