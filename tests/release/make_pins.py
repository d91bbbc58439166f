"""How `pins/` was made: as `make_stored` says, with `python -m tests.release.make_pins`.

It runs on the first release's code alone. So a scenario can be added, but no answer bent to fit later code.
"""

import json
import tempfile
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pytest

from openveinnet.training import make_recipe
from tests.release import scenarios, stored, surface
from tests.release.make_stored import require_release
from tests.release.serving import ask, serving


@contextmanager
def fresh_copy():
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        stored.unpack(Path(scratch))
        stored.settle_in(Path(scratch), patch)
        scenarios.add_faulty_captures()
        yield


def write(name, content):
    """One line for each entry, or for each step of one."""

    def line(value):
        return json.dumps(value, ensure_ascii=False)

    def entry(value):
        return (
            "[\n    " + ",\n    ".join(map(line, value)) + "\n  ]" if isinstance(value, list) else line(value)
        )

    entries = ",\n".join(f"  {line(key)}: {entry(value)}" for key, value in content.items())
    stored.PINS.mkdir(exist_ok=True)
    (stored.PINS / f"{name}.json").write_text(f"{{\n{entries}\n}}\n", "utf-8")


def answers(lines):
    with fresh_copy():
        return [stored.run(line) for line in lines]


if __name__ == "__main__":
    require_release()
    write("calls", {call: surface.parameters(call) for call in surface.CALLS})
    write("commands", surface.commands())
    write("presets", {name: asdict(make_recipe(name, {})) for name in surface.PRESETS})
    write("answers", {name: answers(lines) for name, lines in scenarios.COMMANDS.items()})
    with fresh_copy():
        names = "default", "embedding", *scenarios.HANDCRAFTED
        write("scores", {name: scenarios.scores_from_images(name) for name in names})
        stored.unpack_checkpoint(Path("stopped/from-default"))
        write(
            "resumed", {n: stored.done(f"{line} --out stopped/{n}") for n, line in stored.TRAININGS.items()}
        )
        write("study", stored.done(f"{stored.STUDY} --dry-run"))
        with serving("") as url:
            routes = surface.routes(ask(url, None, "GET /openapi.json").json())
            write("http", {"routes": routes, "answers": list(scenarios.answers_over_http(url))})
