"""Tests as Kubernetes Jobs."""
