"""What is installed, by name. Nothing here imports torch."""

from .discovery import load_registry
from .tables import Registry

__all__ = ["Registry", "load_registry"]
