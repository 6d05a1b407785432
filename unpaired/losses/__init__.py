"""Loss terms: each compares named images of one direction of translation."""
