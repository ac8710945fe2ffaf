"""What a page's commands need beyond the demo's files."""
