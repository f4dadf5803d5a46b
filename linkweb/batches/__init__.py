"""New records for a linked project, and the search for one record's matches."""
