"""The web application, its workers and the command line."""
