"""Nscale."""
