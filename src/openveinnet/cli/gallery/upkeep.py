"""The commands of the `gallery` group that describe, copy, restore and rewrite a whole gallery."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openveinnet.cli.options.gallery import Job
from openveinnet.cli.output import counted

if TYPE_CHECKING:
    from openveinnet.gallery import Gain, Loss

DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Say who would be affected, and change nothing.")
]


def info(job: Job) -> None:
    """Show the gallery's size, matcher, sensor, key file, access keys, and the health of its doors."""
    with job.open() as opened:
        found = opened.info()
    facts = {name: value for name, value in vars(found).items() if not isinstance(value, list)}
    lines = [f"{name:<16}{'none' if value is None else value}" for name, value in facts.items()]
    lines += [f"{'access_key':<16}{key.holder} ({key.role})" for key in found.access_keys]
    lines += [f"{'needs_cleaning':<16}{reader}" for reader in found.needs_cleaning]
    lines += [f"{'door':<16}{door}" for door in found.doors]
    if not found.impostor_check:
        lines.append("With fewer than three fingers, dirt on the window can pass for one; run `check`.")
    job.say(asdict(found), *lines)


def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")], *, job: Job) -> None:
    """Check the gallery and copy it to a file, even while it is in use."""
    with job.open() as opened:
        opened.backup(file)
    job.say({"backup": str(file)}, f"wrote {file}; it needs the gallery's key, which is not in it")


def restore(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A backup, or any other gallery.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a gallery that exists.")] = False,
    dry_run: DryRunOption = False,
    *,
    job: Job,
) -> None:
    """Check a backup and copy it to --gallery. It keeps the backup's key.

    With --replace, today's access keys and log stay. It names who goes, who returns and whose rules loosen.
    """
    from openveinnet.gallery import Gallery

    with Gallery(file, key_file=job.key_file, read_only=True) as source:
        losses = source.restore_to(job.location, replace=replace, dry_run=dry_run)
        people = len(source.people())
    line = f"{'would restore' if dry_run else 'restored'}; people: {people:,}"
    lines = [_gained(gain, dry_run) for gain in losses.gains]
    lines += [f"the access key of {holder} cannot be kept; grant a new one" for holder in losses.lost_keys]
    if holders := ", ".join(losses.restored_keys):
        lines.append(f"access keys from the backup: {holders}; revoke any that were withdrawn since")
    gains = [asdict(gain) for gain in losses.gains]
    content = {
        "people": people,
        "gains": gains,
        "lost_keys": losses.lost_keys,
        "restored_keys": losses.restored_keys,
    }
    _say_losses(job, content, losses, dry_run, *lines, line)


def rekey(
    new_key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to put the new key; needed with --key-file.")
    ] = None,
    *,
    job: Job,
) -> None:
    """Encrypt the gallery with a new key."""
    with job.open() as opened:
        old = opened.info().key_file
        new = opened.rekey(new_key_file)
    job.say(
        {"key_file": str(new), "old_key_file": old},
        f"The key is now {new}. Keep a copy, and give it to every server.",
        f"Earlier backups still need {old}; delete it when they are gone.",
    )


def migrate(
    matcher: Annotated[
        str, typer.Option(metavar="NAME", help="default, embedding, or a trained model's path.")
    ] = "default",
    drop_missing: Annotated[
        bool, typer.Option("--drop-missing", help="Remove captures whose images were not kept.")
    ] = False,
    dry_run: DryRunOption = False,
    *,
    job: Job,
) -> None:
    """Move to another model, through the images that were kept."""
    from openveinnet.gallery import storable

    target = storable(matcher)
    with job.open(read_only=dry_run) as opened:
        losses = opened.migration_losses()
        if dry_run:
            moved = opened.info().captures - sum(loss.captures for loss in losses)
        else:
            moved = opened.migrate(target, drop_missing=drop_missing)
    line = f"{'would move' if dry_run else 'moved'} {counted(moved, 'capture')} to {matcher}"
    if losses and not drop_missing:
        line += ", but only with --drop-missing"
    line += "; a calibration of another model must be made again"
    _say_losses(job, {"captures": moved}, losses, dry_run, line)


def compact(job: Job) -> None:
    """Rewrite the database, leaving no deleted byte in it."""
    with job.open() as opened:
        opened.compact()
    job.say({"compacted": True}, "compacted")


def reset_sensor(
    reader: Annotated[str | None, typer.Argument(metavar="[HOLDER]", help="Only this key's reader.")] = None,
    *,
    job: Job,
) -> None:
    """Forget what was learned of the sensor: its dirt and, for all readers, its shape."""
    with job.open() as opened:
        opened.reset_sensor(reader)
    job.say({"reset": True}, f"forgot what was learned of {reader or 'the sensor'}")


def _gained(gain: "Gain", dry_run: bool) -> str:
    changes = []
    if gain.fingers:
        who = gain.name if gain.returns else f"captures of {gain.name} ({', '.join(gain.fingers)})"
        changes.append(f"{'would bring' if dry_run else 'brought'} back {who}")
    if gain.loosened:
        fields = ", ".join(gain.loosened).replace("_", " ").replace("disabled", "no longer disabled")
        fields = fields.replace("card", "an earlier card works again")
        changes.append(f"{'would loosen' if dry_run else 'loosened'} the rules of {gain.name}: {fields}")
    return "; ".join(changes)


def _say_losses(job: Job, content: dict[str, Any], losses: list["Loss"], dry_run: bool, *more: str) -> None:
    lines = [
        f"{'would remove' if dry_run else 'removed'} "
        + (loss.name if loss.removed else f"{counted(loss.captures, 'capture')} of {loss.name}")
        for loss in losses
    ]
    job.say(content | {"losses": [asdict(loss) for loss in losses], "dry_run": dry_run}, *lines, *more)
