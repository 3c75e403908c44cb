sources:
  appearance_colour:
    description: Distances between the words' sets of photos.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/appearance/colour'
  appearance_texton:
    description: Distances between the words' sets of photos.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/appearance/texton'
  coals:
    description: COALS vectors and the counts behind them.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/coals'
  corpus:
    description: The token stream and its vocabulary.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/corpus'
  histograms_colour:
    description: One histogram of each photo.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/histograms/colour'
  histograms_texton:
    description: One histogram of each photo.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/histograms/texton'
  images:
    description: The photos in use. Every feature uses these image slots.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/images'
  results_evaluate_dst_colour_texton_mirroring_3f43852d:
    description: The learning curve of one condition.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/results/evaluate-dst-colour+texton-mirroring-3f43852d'
  word_distance_dst:
    description: Distances between the listed words.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/word_distance/dst'
  words:
    description: The listed words. The word list's other columns are coordinates.
    driver: zarr
    args:
      urlpath: '{{ CATALOG_DIR }}/demo/demo.zarr/words'
