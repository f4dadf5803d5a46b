"""Tests that go through every address, on one furnished installation."""
