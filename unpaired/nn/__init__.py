"""Shared layers, the standard networks, and frozen pretrained ones."""
