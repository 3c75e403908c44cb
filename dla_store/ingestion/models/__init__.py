"""Pretrained models of photos and of language. They need the `encoder` extra."""
