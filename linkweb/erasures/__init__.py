"""Erase records from every stored copy, and keep them from coming back."""
