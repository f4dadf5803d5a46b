"""Choose the pairs that are worth comparing."""
