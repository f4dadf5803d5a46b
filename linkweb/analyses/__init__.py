"""Statistics on the linked files that allow for linkage error."""
