"""The programs that report on the health of links."""
