"""Show users' text safely, and compare it as it was meant."""

_TYPED = str.maketrans("‘’“”‐‑‒–—−", "''\"\"------")  # noqa: RUF001


def as_typed(text: str) -> str:
    """With the keyboard's quotes and hyphen, in place of those that a word processor or a phone puts in."""
    return text.translate(_TYPED)


def printable(text: str) -> str:
    """Names may hold line breaks, terminal codes or bytes that are no text; show those as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
