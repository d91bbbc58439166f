"""Show users' text safely."""


def printable(text: str) -> str:
    """Names may hold line breaks, terminal codes or bytes that are no text; show those as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
