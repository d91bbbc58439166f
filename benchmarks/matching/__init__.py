"""How accurate and how robust the matchers are."""
