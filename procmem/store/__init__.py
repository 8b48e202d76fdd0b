"""The only code that writes files or runs git."""
