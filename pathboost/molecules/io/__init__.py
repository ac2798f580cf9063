"""Input sources, the record stream, and its conversion to a data set."""
