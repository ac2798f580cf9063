"""The Design page: substituent scans, single swaps, and searches for new complexes."""
