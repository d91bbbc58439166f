"""What a template, a score and a threshold depend on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

Scoring = tuple[str, int]
"""A scoring's name and version."""

_SHARED_TEMPLATES = {("aligned", 3): 2}
"""Scorings that use the templates of an earlier version, each with the number of that version."""


@dataclass(frozen=True)
class Identity:
    """A model with its crop and scoring. A threshold holds only for the identity that it was measured on."""

    weights: str
    """The SHA-256 of the model's file, in hex."""
    crop_version: int
    scoring: str
    scoring_version: int

    @property
    def scoring_key(self) -> Scoring:
        return self.scoring, self.scoring_version

    def of_templates(self) -> Self:
        """The same for all matchers whose templates are the same."""
        return replace(self, scoring_version=_SHARED_TEMPLATES.get(self.scoring_key, self.scoring_version))

    def to_list(self) -> list[Any]:
        """As a gallery stores it, where a missing crop version means 1."""
        crop = [] if self.crop_version == 1 else [self.crop_version]
        return [self.weights, *self.scoring_key, *crop]

    @classmethod
    def from_list(cls, fields: Sequence[Any]) -> Self:
        weights, scoring, scoring_version, *crop = fields
        return cls(weights, crop[0] if crop else 1, scoring, scoring_version)
