"""Text from runs and graphs, without the control characters that would drive a terminal."""


def printable(text: str, keep: str = "") -> str:
    """Each character that does not print is written as its escape, unless it is one to `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
