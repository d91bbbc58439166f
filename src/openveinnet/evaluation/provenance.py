"""Where an evaluation came from, and the digests by which two are known to have something in common."""

import hashlib
from dataclasses import dataclass
from importlib import metadata
from typing import Self

from openveinnet.matchers import Identity, Matcher, ModelMatcher


@dataclass(frozen=True)
class Provenance:
    version: str
    """Of openveinnet."""
    identity: Identity | None = None
    option: str | None = None
    """What `--matcher` takes to give the same matcher, if anything does."""
    fmr: float | None = None
    command: str | None = None
    fused_options: tuple[str | None, ...] = ()
    """The `option` of each further matcher in a fusion."""
    crop_version: int = 1
    """Of a matcher without an identity. Those of evaluations that were stored without it had the first."""

    @classmethod
    def of(cls, matcher: Matcher | None = None, fmr: float | None = None) -> Self:
        identity = matcher.identity if isinstance(matcher, ModelMatcher) else None
        built_in = type(matcher).__module__.startswith("openveinnet.matchers")
        option = matcher.name if matcher and (identity or built_in) else None
        return cls(
            metadata.version("openveinnet"),
            identity,
            option,
            fmr,
            crop_version=matcher.crop_version if matcher else 1,
        )


def short_digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:16]


def matcher_digest(matcher: Matcher) -> str:
    """A model is known by its file and scoring, and any other matcher by its name and crop."""
    if isinstance(matcher, ModelMatcher):
        return short_digest(matcher.scoring, matcher.model.data)
    return matcher.name if matcher.crop_version == 1 else f"{matcher.name}, crop {matcher.crop_version}"
