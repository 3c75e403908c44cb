"""Photos come in, are sorted into words and chosen, and are handed to each feature."""
