"""Links, records and verdicts as files."""
