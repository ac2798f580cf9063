"""The parts of the Chemical space page."""
