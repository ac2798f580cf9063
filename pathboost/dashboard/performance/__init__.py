"""Components of the Performance page."""
