"""Translating: the translator, its file, and folders of images."""
