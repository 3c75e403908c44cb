"""The Zarr store: its schema, and how datasets are written, published and read."""
