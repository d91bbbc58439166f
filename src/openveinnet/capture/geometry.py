"""How a sensor presents the finger. Decided once per dataset, gallery or pair, never image by image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np

from openveinnet.compute.arrays import Floats
from openveinnet.support.errors import InputError

Kind = Literal["frame", "crop"]
Pose = Literal["lying", "standing"]
Border = tuple[int, int, int, int]
NO_BORDER = (0, 0, 0, 0)


@dataclass(frozen=True)
class Geometry:
    """A `frame` shows the finger's edges and a `crop` does not. A `lying` finger runs along the width."""

    kind: Kind
    pose: Pose
    scale: float | None = None
    """The sensor's scale, in the unit of the crop version that found it. Version 1 has none."""
    border: Border = NO_BORDER
    """The pixels at the top, bottom, left and right that are no part of the picture."""

    def __post_init__(self) -> None:
        for name, value, choices in ("kind", self.kind, Kind), ("pose", self.pose, Pose):
            if value not in get_args(choices):
                raise InputError(f"{name} must be {' or '.join(get_args(choices))}, not {value!r}")
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"scale must be a positive number, not {self.scale!r}")

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it. What is missing is left out, as stored digests rest on this form."""
        scale = {} if self.scale is None else {"scale": float(self.scale)}
        border = {"border": list(self.border)} if any(self.border) else {}
        return {"kind": self.kind, "pose": self.pose, **scale, **border}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            fields["kind"], fields["pose"], fields.get("scale"), tuple(fields.get("border", NO_BORDER))
        )


def inside(image: Floats, border: Border) -> Floats:
    """The image less its border. One that is too small to have it stays whole."""
    top, bottom, left, right = border
    rest = image[top : max(len(image) - bottom, 0), left : max(image.shape[1] - right, 0)]
    return np.ascontiguousarray(rest) if rest.size > image.size / 4 else image


def lay_down(image: Floats, pose: Pose) -> Floats:
    """The image with the finger along its width."""
    return image if pose == "lying" else np.ascontiguousarray(np.rot90(image))
