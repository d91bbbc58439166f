"""The `explain` command."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openveinnet.cli.options.common import Framing, JsonOption, Pair
from openveinnet.cli.output import print_json
from openveinnet.support.errors import CaptureRefusedError, InputError
from openveinnet.support.text import printable

if TYPE_CHECKING:
    from openveinnet.explanation import Explanation, Insight
    from openveinnet.matchers import Model

log = logging.getLogger(__name__)


def explain(
    pair: Pair,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .png, .jpg, .svg or .pdf, or a folder.")
    ] = Path("explanation.png"),
    no_network: Annotated[
        bool, typer.Option("--no-network", help="Leave out Grad-CAM++ and the snakes, which is quicker.")
    ] = False,
    *,
    framing: Framing,
    as_json: JsonOption = False,
) -> None:
    """Draw why two captures match, or do not.

    Exits with 0 either way. A refused capture is drawn too, and then the status is 3.
    """
    from openveinnet import explanation
    from openveinnet.matchers import ModelMatcher, load_matcher
    from openveinnet.support.files import atomic_write

    if out.is_dir() or not out.suffix:
        out /= "explanation.png"
    if (form := out.suffix.lower()[1:]) not in explanation.FORMATS:
        raise InputError(f"cannot draw a {out.suffix} file; choose from {', '.join(explanation.FORMATS)}")
    if out.exists() and any(path.exists() and out.samefile(path) for path in (pair.probe, pair.reference)):
        raise InputError(f"{out} is one of the two captures; choose another --out")
    loaded = load_matcher(pair.matcher)
    found = explanation.retrace(pair.probe, pair.reference, loaded, fmr=pair.fmr, **vars(framing))
    refusal = found.outcome if isinstance(found.outcome, CaptureRefusedError) else None
    if isinstance(loaded, ModelMatcher) and not no_network and not refusal:
        try:
            found = replace(found, insight=_look_inside(loaded.model, pair.matcher, found))
        except ModuleNotFoundError:
            log.info("Grad-CAM++ and the snakes are left out; they need: pip install 'openveinnet[train]'")
        except InputError as error:
            log.info("Grad-CAM++ and the snakes are left out: %s", error)
    atomic_write(out, explanation.draw(found, form))
    if refusal:
        raise CaptureRefusedError(f"{refusal} (see {out})", code=refusal.code)
    if as_json:
        print_json(found.to_dict() | {"picture": str(out)})
    else:
        typer.echo(f"{found.outcome}\n{printable(f'Picture: {out}')}")


def _look_inside(model: "Model", name: str, found: "Explanation") -> "Insight":
    """Raises `InputError` for a model that is not OpenVeinNet, or whose weights are not beside it."""
    import numpy as np

    from openveinnet.explanation import Insight
    from openveinnet.matchers.model import network_input
    from openveinnet.networks.interpretation import grad_cams, restore, snake_paths
    from openveinnet.training.storage import Weights, section

    assert found.geometry
    info = model.info
    weights = Weights.load(name)
    network = restore(info.recipe["network"], section("network", weights.tensors))
    pair = np.stack(
        [
            network_input(side.image, found.geometry, info.input, info.size, info.crop_version)
            for side in found.sides
        ]
    )
    return Insight(pair, grad_cams(network, pair), snake_paths(network, pair))
