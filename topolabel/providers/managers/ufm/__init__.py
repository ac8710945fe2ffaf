"""NVIDIA UFM, which manages an InfiniBand fabric."""
