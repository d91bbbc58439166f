"""What an administrator sets for a person or a group, and how a change of it is told."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any, TypedDict

from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.rules import Rules
from openveinnet.support.errors import InputError

RULES = tuple(each.name for each in fields(Rules))


class RuleChanges(TypedDict, total=False):
    """What is left out stays as it is. An empty value lifts that rule."""

    disabled: bool
    first_day: date | str | None
    last_day: date | str | None
    doors: Sequence[str]
    hours: Sequence[str]


class Changes(RuleChanges, total=False):
    group: str | None
    card: str | None


@dataclass(frozen=True)
class Profile:
    """All that is set for a person."""

    name: str
    rules: Rules
    """Their own."""
    group: str | None
    """None stands for the site's default group, if it has one."""
    card: str | None
    effective: Rules
    """Their own together with their group's. Doors go by these."""
    version: str
    """Send it with a change, which is then refused if somebody else has changed this person since."""
    warnings: tuple[str, ...] = field(default=(), compare=False)
    """About a change that was just made."""


@dataclass(frozen=True)
class Group:
    name: str
    rules: Rules
    default: bool
    """Whether it also holds for everyone who is in no group."""
    members: int
    """Those who were put in it."""
    version: str
    warnings: tuple[str, ...] = field(default=(), compare=False)


def changed(rules: Rules, changes: Mapping[str, Any], *others: str) -> Rules:
    """`others` are the keys that `changes` may hold besides rules."""
    if unknown := changes.keys() - {*RULES, *others}:
        raise InputError(f"there is no rule {min(unknown)!r}; choose from {', '.join((*RULES, *others))}")
    kept = {key: changes.get(key, getattr(rules, key)) for key in RULES}
    return Rules(**{key: value for key, value in kept.items() if value})


def version_of(*stored: object) -> str:
    return hashlib.sha256(json.dumps(stored).encode()).hexdigest()[:16]


def check_version(name: str, expected: str | None, found: str, now: Mapping[str, str]) -> None:
    if expected is not None and expected != found:
        state = "; ".join(f"{title}: {value}" for title, value in now.items())
        raise ConflictError(
            f"somebody else has changed {name} meanwhile, so nothing was saved; it is now {state}",
            code="changed",
        )


def told(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Each difference in words, for the log."""
    return [f"{key}: {before[key]} -> {value}" for key, value in after.items() if before[key] != value]
