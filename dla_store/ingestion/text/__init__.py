"""Text comes in, and becomes the stored token stream."""
