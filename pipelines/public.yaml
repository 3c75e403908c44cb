# A study on public data: text8 (17 million words of Wikipedia) and Tiny ImageNet, fetched once into
# `cache`. WordNet names the photos' folders: give --wordnet PATH, or install NLTK's copy.
# This is tested against a local server with the same layout. The public addresses were not tried.
store: public.zarr
cache: downloads

ingest:
  corpus: https://mattmahoney.net/dc/text8.zip
  images: https://cs231n.stanford.edu/tiny-imagenet-200.zip
  homonyms: first

steps:
  - evaluate
  - bootstrap
  - breakdown
  - report:
      output: public-report.html
