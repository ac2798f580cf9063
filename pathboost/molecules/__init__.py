"""The `Molecule` and `Dataset` types, file reading, and chemistry operations on molecules."""
