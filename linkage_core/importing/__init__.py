"""Another tool's links and labels, read as that tool writes them."""
