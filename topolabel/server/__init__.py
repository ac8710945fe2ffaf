"""The HTTP APIs: Topograph's, NVIDIA Attribution's, and the console."""
