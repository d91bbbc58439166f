"""Live sources, read through the real FFmpeg, and damaged recordings."""

import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.common import picture
from openveinnet import InputError, watch
from openveinnet.live import Monitor, camera, screening
from openveinnet.live.sources import frames_of
from tests.live.scenes import BLACK, HOUSING, visit
from tests.live.streams import FPS, exposures, jpeg, streaming
from tests.service.running import answering

pytestmark = pytest.mark.slow


class Ended(Exception):
    pass


class Until(Monitor):
    """Ends `watch` once the stream has ended, and keeps the camera's troubles."""

    def __init__(self, sent):
        super().__init__()
        self.sent, self.troubles = sent, set()

    def camera(self, trouble):
        self.troubles.add(trouble)
        if self.sent.is_set() and trouble == "lost":
            raise Ended


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(camera, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(camera, "LOST_SECONDS", 0.9)
    monkeypatch.setattr(screening, "FROZEN_SECONDS", 0.8)
    monkeypatch.delenv("http_proxy", raising=False)


def watched(gallery, *parts, path=None):
    found = []
    gallery.load()
    with streaming(*parts, path=path) as (url, sent), suppress(Ended):
        until = Until(sent)
        found.extend(each.name or each.outcome for each in watch(url, gallery, monitor=until))
    return found, until.troubles


def test_a_camera_that_freezes_after_a_match_opens_once_and_is_reported(gallery, caplog):
    lying = exposures(picture(1, 2), 8)
    found, troubles = watched(gallery, *exposures(HOUSING, 10), *lying, *3 * ([lying[-1]] * 8 + [BLACK] * 2))
    assert found == ["person-1"] and "frozen" in troubles and "is frozen" in caplog.text


@pytest.mark.parametrize("start", [0, 9])
def test_a_door_that_starts_on_a_frozen_camera_stays_shut(gallery, start):
    found, troubles = watched(gallery, *[BLACK] * start, *3 * ([picture(1, 2)] * 8 + [BLACK] * 2))
    assert found == [] and "frozen" in troubles


def test_frames_that_piled_up_are_not_decided_on(gallery, tmp_path):
    pile, empty = b"".join(map(jpeg, visit(1, rest=4))), exposures(BLACK + 5, 6)
    parts = pile, *empty, 1.8, pile, *empty, *visit(2, pause=0.2, slide=0.2, tremble=0)
    assert watched(gallery, *parts, path=tmp_path / "s")[0] == ["person-2"]


def test_a_raw_stream_opens_at_once_keeps_the_clocks_time_and_skips_a_damaged_frame():
    frames = exposures(picture(1), 40)
    damaged = jpeg(frames[0])[:200] + bytes(500)
    with streaming(*frames[:15], damaged, *frames[15:]) as (url, _), closing(frames_of(url, fps=5)) as found:
        began = time.monotonic()
        seen = [(time.monotonic() - began, frame) for frame in islice(found, 20)]
    (opened, first), (ended, last) = seen[0], seen[-1]
    assert opened < 2.5 and not any(frame.after_gap for _, frame in seen[1:])
    assert last.seconds - first.seconds == pytest.approx(ended - opened, abs=0.4)


def test_frames_that_waited_for_a_slow_reader_are_dropped(monkeypatch):
    monkeypatch.setattr(camera, "STALE_SECONDS", 0.4)
    with streaming(*exposures(picture(1), 60)) as (url, _), closing(frames_of(url)) as found:
        next(found)
        time.sleep(1.2)
        frame = next(found)
        assert frame.after_gap and time.monotonic() - frame.captured < 0.6


def test_an_address_that_gives_one_picture_is_polled(gallery, caplog):
    frames = visit(1, pause=0.2, slide=0.2, tremble=0)

    class Snapshot(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "image/jpeg")
            self.end_headers()
            self.wfile.write(jpeg(frames.pop(0) if frames else BLACK))

    with answering(Snapshot) as (url, _), closing(watch(f"{url}/snapshot", gallery)) as found:
        assert next(found).name == "person-1"
    assert "no frames" not in caplog.text


def test_a_damaged_frame_does_not_end_a_video(gallery, tmp_path, caplog):
    frames, path = visit(1) + visit(2), tmp_path / "a.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, BLACK.shape[::-1])
    video.set(cv2.VIDEOWRITER_PROP_QUALITY, 100)
    for frame in frames:
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    video.release()
    pieces = path.read_bytes().split(b"\xff\xd8")
    pieces[4] = bytes(300) + pieces[4][300:]
    Path(path).write_bytes(b"\xff\xd8".join(pieces))
    seconds = [frame.seconds for frame in frames_of(path)]
    assert len(seconds) == len(frames) - 1 and seconds[-1] == pytest.approx((len(frames) - 1) / FPS)
    assert "skipping a damaged frame" in caplog.text


def test_a_camera_that_is_unplugged_is_waited_for(gallery, monkeypatch, caplog):
    quick = {"pause": 0.4, "slide": 0.2, "tremble": 0}
    plugs = [visit(1, **quick)[:-9], None, None, visit(2, **quick)]

    class Camera:
        def __init__(self, *_):
            self.frames = plugs.pop(0) if plugs else None

        def isOpened(self):
            return self.frames is not None

        def read(self):
            time.sleep(bool(self.frames) / FPS)
            return (True, self.frames.pop(0)) if self.frames else (False, None)

        def release(self):
            self.frames = None

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    with closing(watch(0, gallery)) as found:
        assert [each.name for each in islice(found, 2)] == ["person-1", "person-2"]
    assert "gives no frames" in caplog.text
    with pytest.raises(InputError, match="cannot open the camera 0"):
        next(watch(0, gallery))


def test_a_stream_is_taken_up_again_and_its_password_is_not_shown(gallery, caplog):
    fingers = [1, 2]

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if fingers else 503)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for frame in map(jpeg, visit(fingers.pop(0), slide=0.2, tremble=0) if fingers else ()):
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(frame)
                    self.wfile.write(head + frame + b"\r\n")
                    time.sleep(1 / FPS)

    with answering(Stream) as (url, _), closing(watch(f"{url}/cam?pass=hunter2", gallery)) as found:
        assert [each.name for each in islice(found, 2)] == ["person-1", "person-2"]
    assert "/cam gives no frames" in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize("scene", [BLACK, BLACK + np.uint8(255), BLACK + np.uint8(12)])
def test_an_empty_sensor_without_noise_is_not_frozen(scene):
    told = []
    frames = [screening.Frame(scene, place / FPS, live=True) for place in range(60)]
    assert len(list(screening.screened(frames, told.append))) == 60 and not any(told)
