# The questions that the paper leaves open, asked of a store that paper.yaml has made:
#   dla-store run pipelines/beyond.yaml --store study.zarr --output report.html
# The sweep needs 10 million tokens and 20 photos a word.
store: paper.zarr

steps:
  - evaluate:
      algorithm: [mirroring, ridge]
  - bootstrap:
      algorithm: [mirroring, ridge]
  - evaluate:
      algorithm: matching
  - rank
  - sweep:
      tokens: [100k, 300k, 1M, 3M, 10M, max]
      images_per_word: [1, 2, 5, 10, 20, max]
      candidate_images: [1, 2, 5, 10, 20, max]
  - bootstrap:
      rivals_from: same-category
  - bootstrap:
      known_from: other-categories
  - permute:
      within: category
  - breakdown:
      predictors: [depth, log_frequency]
  - align
  - report:
      output: paper-report.html
