"""What cloud providers share."""
