"""Drawing trials, and giving credit for their answers."""
