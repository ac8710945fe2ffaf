"""LLDP neighbours, from lldpd on each host."""
