"""Finds and reads files, on disk, in archives and on servers."""
