"""Kill, race and freeze writers, fill the disk, and upset a server:

`python -m benchmarks.galleries.faults`.
"""

import argparse
import multiprocessing
import random
import resource
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

from sqlalchemy import Engine, event

from benchmarks.common import GEOMETRY, SHOTS, Audit, Site, audit, figure, picture, scratch_folder
from benchmarks.galleries.stalls import (
    administrator,
    crowd,
    freeze_writers,
    match_unread,
    mistype_and_rehearse,
    stop_and_copy,
    swap_under_server,
)
from openveinnet import CaptureRefusedError, InputError, evaluate
from openveinnet.evaluation import Export
from openveinnet.gallery import ConflictError, Gallery, GalleryError
from openveinnet.reports import write_reports
from openveinnet.synthetic import write_dataset

_PATIENCE = 120  # seconds

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["benchmarks.common", "openveinnet.gallery", "alembic.command"])


def _enroll(gallery: Gallery, number: int, pipe) -> None:
    with suppress(CaptureRefusedError):
        gallery.enroll(str(number), [picture(number, shot) for shot in range(SHOTS)], force=True, **GEOMETRY)
        pipe.send(number)


def _start(work, *arguments):
    inbox, outbox = _processes.Pipe(duplex=False)
    process = _processes.Process(target=work, args=(*arguments, outbox), daemon=True)
    process.start()
    outbox.close()
    return process, inbox


def _messages(inbox):
    """Until the process at the other end is gone."""
    with suppress(EOFError):
        while inbox.poll(_PATIENCE):
            yield inbox.recv()
        raise TimeoutError("a writer hangs")


def _doomed(site: Site, first: int, pipe) -> None:
    @event.listens_for(Engine, "after_cursor_execute")
    def announce(connection, cursor, statement, *rest):
        if statement.startswith("INSERT INTO people"):
            pipe.send("writing")

    gallery = site.open()
    for number in count(first):
        _enroll(gallery, number, pipe)


def kill_writers(site: Site, kills: int) -> tuple[Audit, int]:
    """SIGKILL comes at a random moment of a write. Also returns how many enrolments it cut short."""
    rng, acknowledged, begun = random.Random(0), [], 0
    for turn in range(kills):
        process, inbox = _start(_doomed, site, 1000 * turn)
        writes, began, duration = 0, 0.0, 0.0
        for message in _messages(inbox):
            if message != "writing":
                acknowledged.append(message)
                duration = time.perf_counter() - began
                continue
            writes, began = writes + 1, time.perf_counter()
            if writes == 3:
                time.sleep(rng.uniform(0, duration))
                process.kill()
        process.join()
        assert process.exitcode == -9, f"a writer ended by itself, with status {process.exitcode}"
        begun += writes
    return audit(site, acknowledged), begun - len(acknowledged)


def _racer(site: Site, numbers: range, barrier, pipe) -> None:
    barrier.wait(_PATIENCE)
    with site.open() as gallery:
        for number in numbers:
            _enroll(gallery, number, pipe)
        barrier.wait(_PATIENCE)
        with suppress(ConflictError):
            gallery.enroll(f"claimant {numbers.start}", picture(0), **GEOMETRY)
            pipe.send("claimed")


def race_writers(site: Site, writers: int, each: int) -> tuple[Audit, int]:
    """All create the gallery at once, and fill it. Then all claim one finger; also returns how many won."""
    barrier = _processes.Barrier(writers)
    racers = [_start(_racer, site, range(1 + n * each, 1 + (n + 1) * each), barrier) for n in range(writers)]
    messages = Counter(message for _, inbox in racers for message in _messages(inbox))
    for process, _ in racers:
        process.join()
        assert process.exitcode == 0, "a writer failed"
    with site.open() as gallery:
        for claimant in gallery.people("claimant"):
            gallery.remove(claimant.name)
    winners = messages.pop("claimed", 0)
    return audit(site, list(messages)), winners


def _filler(site: Site, limit: int | None, pipe) -> None:
    gallery = site.open()
    if limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    refusals = 0
    for number in range(20_000):
        try:
            _enroll(gallery, number, pipe)
        except GalleryError as error:
            pipe.send(str(error))
            if (refusals := refusals + 1) == 5:
                return


def fill_disk(site: Site, limit: int | None) -> tuple[list[int], list[str]]:
    """Who was acknowledged, and the refusals. `limit` caps each file's bytes, in place of a small disk."""
    process, inbox = _start(_filler, site, limit)
    messages = list(_messages(inbox))
    process.join()
    assert process.exitcode == 0, "the writer crashed"
    return [m for m in messages if isinstance(m, int)], [m for m in messages if isinstance(m, str)]


def reuse_folder(folder: Path) -> tuple[int, int]:
    """How many exports lie beside another matcher's report, and how many of a user's files are replaced."""
    dataset, out, mine = folder / "set", folder / "out", folder / "results.json"
    write_dataset(dataset, people=2, fingers=1, sessions=1, captures=2, kind="crop")
    write_reports(evaluate(dataset, "v1", export=Export(out, ["pyeer"])), out)
    write_reports(second := evaluate(dataset, "v1-embedding"), out)
    mine.write_text("mine")
    with suppress(InputError):
        write_reports(second, folder)
    return len(list(out.glob("*.txt"))), int(mine.read_text() != "mine")


def _print(trial: str, found: Audit) -> None:
    name = f"{trial}: lost, half-written of {found.acknowledged} acknowledged"
    figure(name, f"{found.lost}, {found.half_written}", "0, 0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--each", type=int, default=25, help="enrolments by each of the 8 writers")
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--postgres", nargs=2, metavar="URL", help="two empty databases, in place of SQLite")
    parser.add_argument("--small-disk", metavar="DIR", help="on a file system of about 16 MB, to be filled")
    parser.add_argument("--freeze", metavar="URL", help="an empty PostgreSQL database, for a frozen client")
    options = parser.parse_args()
    with scratch_folder() as folder:
        places = [
            *(options.postgres or (folder / "a.db", folder / "b.db")),
            f"{options.small_disk or folder}/c.db",
        ]
        killed, raced, filled = (Site(str(place), str(folder / "key"), options.matcher) for place in places)

        found, cut_short = kill_writers(killed, options.kills)
        _print(f"{options.kills} kills", found)
        figure("  enrolments that were cut short", str(cut_short))
        found, winners = race_writers(raced, 8, options.each)
        _print("8 writers", found)
        figure("  winners when all claim one finger", str(winners), "1")
        acknowledged, refusals = fill_disk(filled, None if options.small_disk else 8 << 20)
        _print("full disk" if options.small_disk else "file size limit", audit(filled, acknowledged))
        print(f"  refused with: {refusals[0]}")

        (folder / "key").chmod(0o440)  # as a container hands it to a server
        stopped, swapped, mistyped, crowded, frozen = (
            Site(str(place), str(folder / "key"), options.matcher)
            for place in (*(folder / f"{name}.db" for name in "defg"), options.freeze)
        )
        _print("SIGTERM, then a copy", stop_and_copy(stopped))
        restored, aside = swap_under_server(swapped)
        _print("restored under a server", restored)
        _print("  the file moved aside", aside)
        found, unnamed = mistype_and_rehearse(mistyped)
        _print("a misspelt removal, dry runs", found)
        figure("  people who would go, and were not named", str(unnamed), "0")
        figure("a match that nobody reads: exit status", str(match_unread(mistyped, 1)), "2")
        figure(
            "two evaluations into one folder: files stale, lost",
            "{}, {}".format(*reuse_folder(folder)),
            "0, 0",
        )
        with administrator(crowded) as client:
            status, left = crowd(client.base_url)
        figure("520 idle and slow connections: a reader's status, left open", f"{status}, {left}", "200, 0")
        if options.freeze:
            for moment, waited in freeze_writers(frozen).items():
                name = f"a decision behind a client frozen {moment} statements (s)"
                figure(name, f"{waited:.1f}" if waited else "fails")


if __name__ == "__main__":
    main()
