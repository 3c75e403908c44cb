"""Vectors and histograms become distances between words, and between appearances."""
