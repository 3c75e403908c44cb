# The whole of Griffin, Wahab and Newell's study, on any corpus and photos:
#   dla-store run pipelines/paper.yaml --corpus TEXT --images PHOTOS --wordnet WORDNET \
#       --store study.zarr --output report.html
# The rivals step needs 35 words or more.
store: paper.zarr

ingest:
  corpus: corpus
  images: photos

steps:
  - distances:
      features: [colour, texton]
      full_cube: true

  # Figure 6: the learning curve, and its intervals by the paper's own bootstrap.
  - evaluate
  - bootstrap:
      known: [curve]
      trials: 20000
      resample: [words, images, trials]
  - permute

  # Figure 7.
  - breakdown

  # Figure 8: the 54 conditions.
  - evaluate:
      measure: [dst, pth, jcs, vec, ngd, ort]
      features: [colour, texton, colour+texton]
      algorithm: [mirroring, proxy, foil]

  # Figure 9.
  - evaluate:
      rivals: [1, 2, 3, 4, 8, 16, 32]

  - curriculum

  - report:
      output: paper-report.html
