"""The analyses. Each takes a Study and its settings, and returns labelled results."""
