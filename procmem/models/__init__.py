"""The only code that calls models."""
