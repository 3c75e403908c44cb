# The results past the paper, from THINGS (Hebart et al. 2019) as it is published:
#   dla-store run pipelines/things.yaml --corpus TEXT --images things.zip \
#       --words things-concepts.tsv --wordnet WORDNET --set agree.triplets=things-triplets.csv \
#       --store things.zarr --output report.html
# It needs the `encoder` extra, and downloads two models.
store: things.zarr

ingest:
  corpus: corpus
  images: things.zip
  words: things-concepts.tsv
  columns:
    folder: uniqueID
    synset: Wordnet ID4
    category: Top-down Category (WordNet)
  homonyms: drop
  encoder:
    dino: facebook/dinov2-small
  encoder_size: 112
  text_encoder:
    lm: sentence-transformers/all-mpnet-base-v2

steps:
  # The paper's learner beside ridge, with the paper's features and with modern ones.
  - evaluate:
      algorithm: [mirroring, ridge]
  - bootstrap:
      measure: [dst, dst+lm]
      features: [colour+texton, dino]
      algorithm: [mirroring, ridge]
  - permute:
      algorithm: [mirroring, ridge]
  - breakdown:
      predictors: [Concreteness (M), log_frequency]

  # Learning from a few examples, under another protocol than the paper's.
  - evaluate:
      features: dino
      algorithm: [mirroring, matching]
      known: [4, 8, 32]

  # Naming in an open vocabulary.
  - rank:
      features: [colour+texton, dino]

  # Do the models agree with people, and does usage add anything to WordNet?
  - agree:
      measure: [dst, lm]
      features: [colour, dino]
      triplets: things-triplets.csv
  - align:
      measure: [dst, lm]
      features: dino
      control: pth

  - report:
      output: things-report.html
