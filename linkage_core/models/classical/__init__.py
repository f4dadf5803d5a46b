"""The methods of Scanu's chapters 6 and 7.1, which estimate or set the match weights."""
