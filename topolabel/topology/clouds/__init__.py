"""A cloud's ids for its switches and racks, made into groups that nest and have names of their own."""
