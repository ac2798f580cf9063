"""Boosting algorithms ("recipes") and the models that they fit.

`recipes` lists the algorithms, and each subpackage implements one. `base` defines the protocols that they
share, and `training` runs any of them until early stopping.
"""
