"""Projects, their rules and their members."""
