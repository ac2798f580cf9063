"""Normalization of SMILES and MOL notations to one molecule record."""
