"""The bundled plugins, installed as `unpaired_plugins`."""
