"""Measures how far the way words are used predicts how things look."""

from dla_store.api import demo, distances, evaluate, info, ingest, neighbours
from dla_store.errors import InputError

__all__ = ["InputError", "demo", "distances", "evaluate", "info", "ingest", "neighbours"]
