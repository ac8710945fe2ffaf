"""What a test prints, as figures."""
