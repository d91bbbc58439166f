"""The page in headless Chromium. Set OPENVEINNET_SCREENSHOTS to a folder to see each step."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.common import picture
from tests.gallery.fixtures import png
from tests.service.running import running

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)
PHONE = {"width": 390, "height": 664}
CAMERA_FINGER = 5

PATIENCE_MS = 90_000
SETTLE_MS = 500  # to see that an answer changes nothing

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium(frames, video, rate):
    """Its camera shows these frames over and over."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    height, width = frames[0].shape
    colour = bytes([128]) * (width * height // 2)
    video.write_bytes(
        f"YUV4MPEG2 W{width} H{height} F{rate}:1 Ip A1:1 C420jpeg\n".encode()
        + b"".join(b"FRAME\n" + np.uint8(16 + frame * (219 / 255)).tobytes() + colour for frame in frames)
    )
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=[*FLAGS.split(), "--disable-sync", *camera]
        )


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """A finger lies on its camera for 1.6 seconds, and then none for one."""
    empty = [0 * picture(CAMERA_FINGER)] * 5
    frames = [frame for shot in range(5) for frame in [picture(CAMERA_FINGER, shot)] * 8 + empty]
    with chromium(frames, tmp_path_factory.mktemp("camera") / "finger.y4m", 5) as browser:
        yield browser


@contextmanager
def opened(browser, gallery, **policy):
    """On a phone. Fails if a script breaks, or if anything is asked of another server."""
    faults = []
    with (
        running(gallery, **policy) as url,
        browser.new_context(base_url=url, permissions=["camera"], viewport=PHONE) as context,
    ):
        context.route(
            lambda address: not address.startswith(url),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        page.goto("/")
        yield page
    assert not faults


@pytest.fixture
def page(browser, gallery):
    with opened(browser, gallery, max_upload_bytes=1 << 20, name_failures=1) as page:
        yield page


@pytest.fixture
def desk(page, gallery):
    """The page, with an administrator signed in."""
    sign_in(page, gallery.grant("desk", "admin"))
    expect(page.locator("#submit")).to_have_text("Enrol")
    return page


def enrol(page, name, *images, label=""):
    page.locator("#name").fill(name)
    page.locator("#finger").fill(label)
    upload(page, *images)
    press(page, "Enrol")


def press(page, name, within="main"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def sign_in(page, key):
    page.get_by_label("Access key").fill(key)
    press(page, "Sign in")


def upload(page, *images):
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    contents = (image if isinstance(image, bytes) else png(image) for image in images)
    chooser.value.set_files(
        [{"name": f"{n}.png", "mimeType": "image/png", "buffer": data} for n, data in enumerate(contents, 1)]
    )


def shows(page, text, step, where="#result"):
    """And nothing is wider than the screen."""
    expect(page.locator(where)).to_contain_text(text)
    if folder := os.environ.get("OPENVEINNET_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{step}.png"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@contextmanager
def delayed(page, *parts):
    """Holds back the next request whose address has all these parts. Gives a function that waits for it, and
    when the block ends lets it through and waits until the page has dealt with the answer."""
    held = []
    page.route(lambda url: all(part in url for part in parts), lambda route: held.append(route), times=1)

    def sent():
        for _ in range(PATIENCE_MS // 20):
            if held:
                return
            page.wait_for_timeout(20)
        pytest.fail(f"the page sent no request with {parts}")

    yield sent
    sent()
    with page.expect_request_finished(lambda request: request == held[0].request):
        held[0].continue_()
    page.wait_for_timeout(SETTLE_MS)


def in_sight(page, *parts):
    for part in parts:
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
