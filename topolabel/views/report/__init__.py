"""The morning's report: what it holds, and its forms as one screen, as JSON and as a page."""
