"""Outcomes so far in; the next round, or the conclusion, out. Nothing here reads, writes or starts anything."""
