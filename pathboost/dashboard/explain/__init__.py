"""The parts of the Path importance, Molecules and Predict pages."""
