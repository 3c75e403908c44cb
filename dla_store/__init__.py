"""Measures how far the way words are used predicts how things look."""

from dla_store.api import align, bootstrap, breakdown, compare, curriculum, demo, distances, evaluate, identify, info, ingest, name, neighbours, permute, report, run, sweep, verify
from dla_store.errors import InputError

__all__ = ['InputError', 'align', 'bootstrap', 'breakdown', 'compare', 'curriculum', 'demo', 'distances', 'evaluate', 'identify', 'info', 'ingest', 'name', 'neighbours', 'permute', 'report', 'run', 'sweep', 'verify']
