"""`watch` on streams made from real captures: python -m benchmarks.doors.watch DATASET

Half the people are enrolled. Each finger then slides in, trembles, rests and leaves once, in a capture that
was not enrolled. Times are this process's on the processor, so a busy machine changes them little.
"""

import argparse
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import figure, scratch_folder
from openveinnet import Gallery, cli, load_dataset, watch
from openveinnet.capture import Geometry, cropper, read_capture
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.gallery import AttemptPolicy, ConflictError
from openveinnet.live.rehearsal import Rehearsal

POLICY = AttemptPolicy(reader_failures=100_000)
Visit = tuple[str | None, Bytes]


def grey(path: Path) -> Bytes:
    return np.rint(read_capture(path) * 255).astype(np.uint8)


def enrol_half(gallery: Gallery, folder: str, captures: int) -> list[Visit]:
    """Each finger's last capture, with the name that it should get, in a shuffled order."""
    fingers = defaultdict(list)
    for capture in load_dataset(folder).captures:
        fingers[capture.person, capture.finger].append(capture.path)
    enrolled = list(dict.fromkeys(person for person, _ in fingers))[::2]
    visits = []
    for (person, finger), paths in fingers.items():
        if person in enrolled:
            try:
                gallery.enroll(finger, paths[:-1][:captures])
            except ConflictError:
                gallery.enroll(finger, paths[0])
        visits.append((finger if person in enrolled else None, grey(paths[-1])))
    return [visits[place] for place in np.random.default_rng(0).permutation(len(visits))]


def finger_in(capture: Bytes) -> Floats:
    edges = cropper(1).outline(read_capture(capture), Geometry("frame", "lying"))
    top, bottom = cv2.resize(edges, (capture.shape[1], 2)) * len(capture)
    rows = np.arange(len(capture))[:, None]
    return cv2.blur(((rows > top - 6) & (rows < bottom + 6)).astype(np.float32), (1, 5))


def empty_sensor(kind: str, visits: list[Visit]) -> Bytes:
    """The housing is what the captures show above and below their fingers, drawn on across the middle."""
    captures = np.stack([capture for _, capture in visits])
    if kind != "housing":
        return np.full_like(captures[0], {"dark": 10, "bright": 250}[kind])
    housing, eighth = np.median(captures, axis=0).astype(np.uint8), captures.shape[1] // 8
    housing[2 * eighth : -2 * eighth] = np.linspace(housing[eighth], housing[-eighth], 4 * eighth)
    return housing


def stream(visits: list[Visit], scene: Rehearsal, masked: bool) -> Iterator[tuple[int, str, Bytes]]:
    """Each frame with its visit's number and its phase. People differ in pace and in steadiness."""
    for number, (_, capture) in enumerate(visits):
        slide, tremble, shake = np.random.default_rng(number).uniform((0.3, 0.2, 0.004), (1.0, 0.8, 0.015))
        own = replace(scene, slide=slide, tremble=tremble, shake=shake)
        for phase, frame in own.frames(capture, number, finger_in(capture) if masked else None):
            yield number, phase, frame


def decisions(gallery: Gallery, visits: list[Visit], scene: Rehearsal, masked: bool) -> None:
    now, handed, rested = (0, 0), 0.0, {}

    def frames() -> Iterator[Bytes]:
        nonlocal now, handed
        for place, (number, phase, frame) in enumerate(stream(visits, scene, masked)):
            if phase == "resting":
                rested.setdefault(number, place - 1)  # the finger stopped as the frame before this ended
            now, handed = (number, place), time.process_time()
            yield frame

    found = [
        (*now, presentation, time.process_time() - handed)
        for presentation in watch(frames(), gallery, policy=POLICY, fps=scene.fps)
    ]
    named = [(visits[number][0], presentation.name) for number, _, presentation, _ in found if presentation]
    delays = [(place - rested[number]) / scene.fps + work for number, place, _, work in found]
    enrolled = sum(name is not None for name, _ in visits)
    figure(
        "  decisions / presentations decided",
        f"{len(found)} / {len({f[0] for f in found})}",
        f"{len(visits)} / {len(visits)}",
    )
    figure("  enrolled, named rightly", f"{sum(a == b for a, b in named)} of {enrolled}")
    figure("  enrolled, named wrongly", str(sum(a not in (b, None) for a, b in named)), "0")
    figure("  strangers named", f"{sum(a is None for a, _ in named)} of {len(visits) - enrolled}")
    figure("  refused", str(sum(f[2].outcome == "refused" for f in found)))
    figure("  lying still to decision, at most (s)", f"{max(delays):.2f}")


def speed(location: Path, frames: list[Bytes]) -> None:
    """The command on a Motion JPEG file, as a USB camera sends it."""
    path = str(location.with_name("door.avi"))
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480))
    for frame in 3 * frames:
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    video.release()
    start = time.process_time()
    with redirect_stdout(StringIO()) as out:
        assert cli.main(["watch", path, f"--gallery={location}", "--json", "--reader-failures=100000"]) == 0
    rate, lines = 3 * len(frames) / (time.process_time() - start), out.getvalue().splitlines()
    assert any(json.loads(line)["name"] for line in lines)
    figure(f"640×480 video with {len(lines)} decisions, frames a second on one core", f"{rate:.0f}")


def memory(gallery: Gallery, frames: list[Bytes], count: int) -> None:
    """On Linux. The first tenth is for the caches to fill."""
    sizes = []

    def sampled() -> Iterator[Bytes]:
        for place, frame in enumerate(islice(cycle(frames), count), 1):
            if place % (count // 10) == 0:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                sizes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
            yield frame

    decided = sum(1 for _ in watch(sampled(), gallery, policy=POLICY, fps=30))
    title = f"Memory gained from frame {count // 10:,} to {count:,}, with {decided:,} decisions (MB)"
    figure(title, f"{sizes[-1] - sizes[0]:+.1f} on {sizes[0]:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="frames of lying fingers, such as SDUMLA-HMT")
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--captures", type=int, default=3, help="to enrol of each finger")
    parser.add_argument("--empty", nargs="*", default=["housing", "dark", "bright"], help="the empty sensor")
    parser.add_argument("--noise", type=float, default=4, help="grey levels")
    parser.add_argument(
        "--frames", type=int, default=100_000, help="for the memory; 0 skips it and the speed"
    )
    options = parser.parse_args()
    with (
        scratch_folder() as folder,
        Gallery(folder / "door.db", create=True, matcher=options.matcher) as gallery,
    ):
        visits = enrol_half(gallery, options.dataset, options.captures)
        for kind in options.empty:
            print(f"The empty sensor: {kind}", flush=True)
            decisions(
                gallery, visits, Rehearsal(empty_sensor(kind, visits), noise=options.noise), kind == "housing"
            )
        if options.frames:
            large = [(name, cv2.resize(capture, (640, 480))) for name, capture in visits[:6]]
            scene = Rehearsal(np.full((480, 640), 10, np.uint8), fps=30, noise=options.noise)
            frames = [frame for *_, frame in stream(large, scene, masked=False)]
            speed(folder / "door.db", frames)
            memory(gallery, frames, options.frames)


if __name__ == "__main__":
    main()
