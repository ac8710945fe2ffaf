"""NVIDIA NetQ, which watches an Ethernet fabric and, as NMX-M, the NVLink domains."""
