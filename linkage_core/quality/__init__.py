"""How good the links are."""
