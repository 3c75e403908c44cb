"""Each word's most typical photo, and its main colour.

Usage: python typical_photos.py STORE
"""

import sys

import xarray as xr

files = xr.open_zarr(sys.argv[1], group="images")["file"].load()
colours = xr.open_zarr(sys.argv[1], group="histograms/colour")["histogram"].load()
likeness = (colours**0.5 * (colours**0.5).mean("image")).sum("bin")
typical = files.isel(image=likeness.argmax("image")).reset_coords(drop=True)
main = colours.mean("image").to_pandas().idxmax(axis=1)
print(typical.to_dataframe().assign(colour=main).to_string())
