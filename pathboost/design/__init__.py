"""Designing molecules: substituent scans, enumeration of complexes, and ranking toward goals."""
