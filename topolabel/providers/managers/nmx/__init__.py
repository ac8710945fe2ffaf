"""NVIDIA's NVLink controllers: NMX-C for one domain, and NMX-M for many."""
