"""Importance, contributions, intervals and applicability, for any fitted model."""
