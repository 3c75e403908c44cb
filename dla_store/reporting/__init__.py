"""Results become figures and a page."""
