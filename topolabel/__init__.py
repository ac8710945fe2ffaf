"""Finds a GPU cluster's NVLink partitions and switches, and tells its scheduler."""

__version__ = "0.2.0"
