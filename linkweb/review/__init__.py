"""The desk: the queue of pairs, the tasks leased from it, and the oversight of the clerks."""
