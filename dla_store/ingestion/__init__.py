"""Reads a researcher's files, and stores tokens, COALS vectors and photos' features."""
