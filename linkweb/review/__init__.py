"""The queue of uncertain pairs, and the tasks leased from it."""
