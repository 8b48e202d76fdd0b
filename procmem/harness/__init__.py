"""A reference agent loop and its environments, for harness authors to copy. It is not part of the public API."""
