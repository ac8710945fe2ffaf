"""Judges links by their error counters, their bit error rates and their own state."""
