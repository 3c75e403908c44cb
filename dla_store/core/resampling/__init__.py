"""Halves, bootstrap replicates and permutations of a study."""
