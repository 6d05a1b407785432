"""Recipes: their schema, how settings are laid over them, and building what they name."""
