"""The token stream becomes word vectors."""
