"""Distances between words and between sets of photos, computed a tile at a time."""
