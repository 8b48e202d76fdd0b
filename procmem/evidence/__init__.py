"""What is kept of a run once it is learned, and what follows from it. Pure."""
