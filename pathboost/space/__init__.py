"""Chemical space: descriptors, QuaSAR-Cluster, and the weights, splits and subsets derived from its clusters."""
