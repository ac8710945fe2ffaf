"""A whole burn-in: whom to test, the rounds, and what is kept of them."""
