"""The `classic` recipe, and the per-anchor sub-model training that it shares with `attributes`."""
