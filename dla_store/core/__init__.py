"""The analyses: labelled arrays in, labelled results out. Nothing here knows of files or stores."""

FEWEST_KNOWN = 2
FEWEST_WORDS = FEWEST_KNOWN + 2
# `matching` sees the unpaired words and appearances too, which the paper's learners do not.
OTHER_PROTOCOL = "unpaired items seen (not the paper's)"
