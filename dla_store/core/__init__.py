"""The analyses: labelled arrays in, labelled results out. Nothing here knows of files or stores."""

FEWEST_KNOWN = 2
FEWEST_WORDS = FEWEST_KNOWN + 2
