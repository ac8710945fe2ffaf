"""Snapshots in, findings out."""
