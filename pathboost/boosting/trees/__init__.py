"""The `trees` recipe: LightGBM on the enriched terms, explained by TreeSHAP."""
