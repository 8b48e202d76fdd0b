"""Stored times as numbers. Apart from `record`, since a hook has no time to import `datetime`."""

from datetime import datetime


def seconds(moment: str) -> float:
    """Of a time as procmem stores it; 0 where there is none."""
    try:
        return datetime.fromisoformat(moment).timestamp()
    except ValueError:
        return 0.0
