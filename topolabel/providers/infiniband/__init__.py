"""InfiniBand: saved scans, GUID maps and the live providers."""
