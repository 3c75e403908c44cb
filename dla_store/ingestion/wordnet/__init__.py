"""WordNet: senses, hypernyms, categories and depths."""
