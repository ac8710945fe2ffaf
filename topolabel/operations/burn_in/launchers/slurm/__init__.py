"""Tests as Slurm jobs."""
