"""The automatic set-up: from the values alone to a complete spec."""
