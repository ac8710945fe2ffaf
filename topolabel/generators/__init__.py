"""Outputs: pure functions from a snapshot to text or to a plan."""
