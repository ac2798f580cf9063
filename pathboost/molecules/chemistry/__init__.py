"""Lewis structures, ligand editing and conversion to RDKit."""
