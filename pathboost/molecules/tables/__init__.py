"""Table files: rows, cell values and column roles."""
