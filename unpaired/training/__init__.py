"""Training: the method protocol, the one trainer, and the run around it."""
