"""Figures, molecule drawings and the HTML report."""
