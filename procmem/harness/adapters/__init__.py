"""Adapters for agent frameworks, one module each. What a module lists in `__all__` is public API."""
