"""Why the links are as they are, and what would change them."""
