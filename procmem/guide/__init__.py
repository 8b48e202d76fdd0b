"""One advice under one budget."""
