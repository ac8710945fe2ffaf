"""From LLDP neighbours to the switches and ports that a scan would have found."""
