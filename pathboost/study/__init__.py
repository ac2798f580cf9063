"""The workflow that the command line and the dashboard share: split, warn, train, score, save and explain."""
