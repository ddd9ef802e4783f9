"""Degradations, metrics and reports."""
