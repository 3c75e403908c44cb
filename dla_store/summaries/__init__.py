"""Results in plain words and short tables, for the terminal, notebooks and the report."""
