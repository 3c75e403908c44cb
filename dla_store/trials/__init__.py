"""Distances become trials of identification and naming."""
