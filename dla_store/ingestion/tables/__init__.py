"""Word lists, word vectors and other tables, as people save them."""
