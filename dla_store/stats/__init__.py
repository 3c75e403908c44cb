"""Trials become intervals, tests and analyses."""
