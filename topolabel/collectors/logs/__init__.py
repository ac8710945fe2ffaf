"""Events from logs, streamed."""
