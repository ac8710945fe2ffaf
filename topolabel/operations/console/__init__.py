"""What the served console keeps between readings, and what it reads from the database."""
