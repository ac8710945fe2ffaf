"""Topograph's Helm values, or its config file, as values for our chart."""
