"""Use cases that span the apps: create a project, fit it, refit it, end its review."""
