"""Slinky's ConfigMap key and node annotations."""

from topolabel.generators.slinky.output import SlinkyOutput, generate
from topolabel.generators.slinky.places import ANNOTATION

__all__ = ["ANNOTATION", "SlinkyOutput", "generate"]
