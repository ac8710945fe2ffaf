"""The console's routes. They only read."""
