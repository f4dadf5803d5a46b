"""New records for a linkage that is already made: a batch to add, or one to look for."""
