"""A store as a Study: its measures, its features and its saved results."""
