"""Options that the commands around a gallery share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openveinnet.cli.options.common import JsonOption
from openveinnet.cli.output import say

if TYPE_CHECKING:
    from openveinnet.gallery import AttemptPolicy, Gallery

DEFAULT_GALLERY = "gallery.db"
DAY = "YEAR-MM-DD"


GalleryOption = Annotated[
    str,
    typer.Option(
        "--gallery",
        metavar="PATH_OR_URL",
        envvar="OPENVEINNET_GALLERY",
        help="A SQLite file, or a postgresql:// URL.",
    ),
]
KeyFileOption = Annotated[
    Path | None,
    typer.Option(
        "--key-file",
        metavar="FILE",
        envvar="OPENVEINNET_KEY_FILE",
        help="The gallery's key.",
        show_default="in ~/.config/openveinnet/keys",
    ),
]
FirstMatcherOption = Annotated[
    str | None,
    typer.Option(
        "--matcher",
        metavar="NAME",
        help="For a new gallery: default, embedding, or a trained model's path. A gallery keeps its matcher.",
    ),
]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The person's name or id.")]
ImageArgument = Annotated[Path, typer.Argument(metavar="IMAGE", help="A capture of one finger.")]
FingerOption = Annotated[
    str | None, typer.Option("--finger", metavar="LABEL", help="Only this finger of the person.")
]
ClaimFmrOption = Annotated[
    float | None,
    typer.Option(
        "--fmr",
        metavar="RATE",
        help="How often a claim may pass with another's finger, as a fraction.",
        show_default="0.000001, or as calibrated",
    ),
]
FpirOption = Annotated[
    float | None,
    typer.Option(
        "--fpir",
        metavar="RATE",
        help="How often a search may give a stranger a name, as a fraction.",
        show_default="0.0001",
    ),
]
ShortlistOption = Annotated[
    int | None,
    typer.Option(
        "--shortlist",
        metavar="N",
        min=1,
        help="A search scores at most this many references, the most alike first.",
        show_default="all, or 300 in a gallery of more than 8,000 captures",
    ),
]
KeepImagesOption = Annotated[
    bool,
    typer.Option("--keep-images", help="Also store the captures, encrypted, for `gallery migrate`."),
]
DoorOption = Annotated[
    str | None, typer.Option("--door", metavar="DOOR", help="This door's name, for the rules and the log.")
]
ServerCertOption = Annotated[
    Path | None,
    typer.Option(
        "--server-cert", metavar="FILE", help="A PEM certificate to trust, if the key does not name it."
    ),
]
NameFailuresOption = Annotated[
    int, typer.Option("--name-failures", metavar="N", min=1, help="Failed claims in a row that lock a name.")
]
ReaderFailuresOption = Annotated[
    int, typer.Option("--reader-failures", metavar="N", min=1, help="Failed attempts that lock a reader.")
]
LockoutSecondsOption = Annotated[
    int, typer.Option("--lockout-seconds", metavar="N", min=1, max=86400, help="How long a failure counts.")
]

EXTRAPOLATED = "this threshold is extrapolated: its rate per comparison is below any that was measured"


@dataclass(frozen=True)
class Job:
    """The options of a command that opens a gallery, does one thing and reports it."""

    location: GalleryOption = DEFAULT_GALLERY
    key_file: KeyFileOption = None
    as_json: JsonOption = False

    def open(self, *, create: bool = False, matcher: str | None = None, read_only: bool = False) -> "Gallery":
        from openveinnet.gallery import Gallery

        return Gallery(
            self.location, create=create, matcher=matcher, key_file=self.key_file, read_only=read_only
        )

    def say(self, content: dict[str, Any], *lines: str) -> None:
        say(content, self.as_json, *lines)


@dataclass(frozen=True)
class Limits:
    """The options that say how many failures lock a name or a door."""

    name_failures: NameFailuresOption = 5
    reader_failures: ReaderFailuresOption = 20
    lockout_seconds: LockoutSecondsOption = 300

    def policy(self) -> "AttemptPolicy":
        from openveinnet.gallery import AttemptPolicy

        return AttemptPolicy(**asdict(self))
