"""The `openveinnet` command. Each subcommand is a function in the module of the same name.

A package with `SUBCOMMANDS`, a table of further functions by name, is a group of commands.
"""

import io
import logging
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from openveinnet.cli.options.groups import spread
from openveinnet.cli.output import print_json
from openveinnet.support.errors import FAULT_STATUS, CaptureRefusedError, InputError, missing_extra
from openveinnet.support.text import printable

COMMANDS = (
    "compare",
    "check",
    "enroll",
    "verify",
    "identify",
    "watch",
    "calibrate",
    "gallery",
    "serve",
    "evaluate",
    "metrics",
    "inspect",
    "explain",
    "train",
    "study",
    "verdicts",
    "synth",
    "demo",
    "bench",
)
_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,  # Rich would double the time that --help takes
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
}


def _function(name: str) -> Callable[..., None]:
    function: Callable[..., None] = getattr(import_module(f"{__name__}.{name}"), name)
    return function


class _LazyGroup(TyperGroup):
    """Builds only the subcommand that is run: building them all takes longer than printing help may."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        single, function = typer.Typer(name=cmd_name, **_PLAIN), _function(cmd_name)
        subcommands = getattr(sys.modules[function.__module__], "SUBCOMMANDS", None)
        if subcommands:
            single.callback()(function)
        for name, command in (subcommands or {cmd_name: function}).items():
            single.command(name, context_settings=_PLAIN["context_settings"])(spread(command))
        return typer.main.get_command(single)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, (_function(name).__doc__ or "").split("\n")[0]) for name in COMMANDS])


app = typer.Typer(cls=_LazyGroup, **_PLAIN)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Finger-vein recognition for people and sensors it has never seen.

    Exit status: 0 done or match, 1 no match, 2 bad usage or input, 3 capture refused, 70 a fault.
    """
    if version:
        from importlib import metadata

        typer.echo(f"openveinnet {metadata.version('openveinnet')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help(), err=True)
        raise typer.Exit(2)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. An expected failure is one line on standard error.

    Scripts read 0 and 1 as decisions, so no failure ends in either.
    """
    try:
        return _run(arguments)
    except InputError as error:
        return _fail(str(error))
    except typer.TyperException as error:
        return _fail(f"{error.format_message().rstrip('.')} (see --help)")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory")
    except ImportError as error:
        advice = isinstance(error, ModuleNotFoundError) and missing_extra(error)
        return _fail(advice or f"cannot load a library; is it damaged, or is memory short? ({error})")
    except SystemExit as stop:
        if stop.code != 1 and not isinstance(stop.code, str):
            raise
        # Typer and Rich exit with 1 at a broken pipe.
        return _fail(f"stopped early: {stop.__context__ or stop}")
    except KeyboardInterrupt:
        return 130
    except Exception:
        with suppress(Exception):
            traceback.print_exc()
        return FAULT_STATUS


def _run(arguments: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    asked: dict[str, bool] = {}
    try:
        with _logging_to_stderr(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # the reader gives its own message
            command = typer.main.get_command(app)
            return int(command.main(arguments, "openveinnet", standalone_mode=False, obj=asked) or 0)
    except CaptureRefusedError as refusal:
        if asked.get("json"):
            print_json({"match": False, "code": refusal.code, "detail": str(refusal)})
        return _fail(str(refusal), status=3)
    except InputError as error:
        if asked.get("json") and (code := getattr(error, "code", None)):
            print_json({"match": False, "code": code, "detail": str(error)})
        raise


def _fail(message: str, status: int = 2) -> int:
    with suppress(OSError, MemoryError):
        typer.echo(f"error: {printable(message)}", err=True)
    return status


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, as a progress bar swaps standard error to keep lines above itself.
        print(prefix + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    log, notes = logging.getLogger("openveinnet"), _Notes()
    level = log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(notes)
        log.setLevel(level)
