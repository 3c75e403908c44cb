"""The opening example of the paper, on words and photos that the user brings."""
