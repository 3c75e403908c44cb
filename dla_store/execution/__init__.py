"""Building Dask tasks and running them."""
