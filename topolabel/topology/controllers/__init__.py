"""From what NVLink controllers say of trays to what that says of nodes."""
