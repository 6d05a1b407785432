"""Scoring translations: the metrics, and the faults that a number can hide."""
