"""The contexts that most mark a word.

Usage: python contexts.py STORE WORD
"""

import sys

import xarray as xr

word = xr.open_zarr(sys.argv[1], group="coals")[["vector", "counts"]].sel(word=sys.argv[2])
print(word.reset_coords(drop=True).to_dataframe().nlargest(10, "vector").round(3).to_string())
