"""2D layout and SVG rendering of molecules, and interactive viewers."""
