"""The outside world, with its timeouts and retries written once."""
