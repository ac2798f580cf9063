"""Simulation studies: generate targets from known paths in real molecules, and measure their recovery."""
