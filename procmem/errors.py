"""The one kind of failure that procmem explains to its user."""


class ProcmemError(Exception):
    """Something that could not be done. The message names the place and the next step."""
