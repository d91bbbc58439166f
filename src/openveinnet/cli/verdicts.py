"""The `verdicts` command."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.options.common import JsonOption
from openveinnet.cli.output import print_json
from openveinnet.support.errors import InputError

_START, _END = "<!-- verdicts -->", "<!-- end of verdicts -->"


def verdicts(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Studies' files that state claims.")],
    page: Annotated[
        Path | None,
        typer.Option(metavar="FILE.md", help=f"Put the tables in this page, between {_START} and {_END}."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Judge the claims of a study from the figures that it has kept. Needs no data and no PyTorch."""
    from openveinnet.reports.formats import markdown
    from openveinnet.studies.definition.study import read_study
    from openveinnet.studies.tables.verdicts import judge, verdict_tables

    judged = [(study.title, *judge(study, folder)) for study, folder in map(read_study, files)]
    text = markdown("", [table for each in judged for table in verdict_tables(*each)])
    text = re.sub(r"^## ", "### ", text.partition("\n\n")[2], flags=re.MULTILINE)
    if page:
        _insert(text, page)
    if as_json:
        print_json({"claims": [asdict(ruling) for _, rulings, _ in judged for ruling in rulings]})
    else:
        typer.echo(text, nl=False)


def _insert(text: str, page: Path) -> None:
    from openveinnet.support.files import atomic_write

    try:
        before, start, rest = page.read_bytes().partition(_START.encode())
    except OSError as error:
        raise InputError(f"cannot read {page}: {error.strerror}") from error
    _, end, after = rest.partition(_END.encode())
    if not end:
        raise InputError(f"{page} needs the lines {_START} and {_END}, to show where the tables go")
    atomic_write(page, b"".join([before, start, f"\n\n{text}\n".encode(), end, after]))
