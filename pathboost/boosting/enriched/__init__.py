"""The `enriched` recipe: an additive model over all term families, fitted by coordinate descent."""
