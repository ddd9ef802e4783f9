"""Showing users' text as text."""


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that a file's name cannot steer a terminal or break a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
