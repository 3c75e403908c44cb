"""The pairs of words that look most alike, for how differently they are used.

Usage: python look_alikes.py STORE
"""

import sys

import xarray as xr

store = xr.open_datatree(sys.argv[1], engine="zarr")
use, look = xr.align(store["word_distance/dst/distance"], store["appearance/texton/distance"])
pairs = xr.Dataset({"use": use, "look": look}).to_dataframe().query("word < other_word")
surprise = pairs["use"].rank(pct=True) - pairs["look"].rank(pct=True)
print(pairs.assign(surprise=surprise).nlargest(10, "surprise").round(3).to_string())
