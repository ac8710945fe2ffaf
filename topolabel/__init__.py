"""Finds a GPU cluster's NVLink partitions and switches, and tells its scheduler."""

__version__ = "0.1.0"
