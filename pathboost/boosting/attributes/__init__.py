"""The `attributes` recipe: one regression tree per step on the attributes along a selected path."""
