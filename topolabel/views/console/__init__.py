"""The console's pages, as the server serves them and as `--html` saves them."""
