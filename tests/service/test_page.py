"""The page in headless Chromium. Set OPENVEINNET_SCREENSHOTS to a folder to see each step."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.gallery_common import picture
from tests.gallery.fixtures import names, png
from tests.service.running import running

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)
CAMERA_FINGER = 5
NAME = "<img src=x onerror=alert(1)> José"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows a finger."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    frame, video = picture(CAMERA_FINGER), tmp_path_factory.mktemp("camera") / "finger.y4m"
    header = f"YUV4MPEG2 W{frame.shape[1]} H{frame.shape[0]} F5:1 Ip A1:1 C420jpeg\nFRAME\n".encode()
    video.write_bytes(
        header + np.uint8(16 + frame * (219 / 255)).tobytes() + bytes([128]) * (frame.size // 2)
    )
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*FLAGS.split(), "--disable-sync", *camera]
        )


@pytest.fixture
def page(browser, gallery):
    """Fails the test if a script breaks, or if anything is asked of another server."""
    faults = []
    with running(gallery) as url, browser.new_context(base_url=url, permissions=["camera"]) as context:
        context.route(
            lambda address: not address.startswith(url),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
        page.goto("/")
        yield page
    assert not faults


def press(page, name, within="main"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def sign_in(page, key):
    page.get_by_label("Access key").fill(key)
    press(page, "Sign in")


def upload(page, *images):
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    files = [{"name": f"{n}.png", "mimeType": "image/png", "buffer": png(i)} for n, i in enumerate(images, 1)]
    chooser.value.set_files(files)


def shows(page, text, step, where="#result"):
    expect(page.locator(where)).to_contain_text(text)
    if folder := os.environ.get("OPENVEINNET_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{step}.png"), full_page=True)


def test_an_administrator_enrols_checks_and_manages(page, gallery):
    sign_in(page, "wrong é")
    shows(page, "not valid", "sign-in")
    sign_in(page, gallery.grant("desk", "admin"))
    page.get_by_label("Name").fill(NAME)
    upload(page, picture(3), picture(3, 1), 0 * picture(3))
    shows(page, "Refused: ", "captures", "#captures")
    assert page.get_by_alt_text("Crop of 1.png").evaluate("image => image.naturalWidth") == 320
    press(page, "Enrol")
    shows(page, "2 new captures", "enrolled")

    page.get_by_label("Finger (optional)").fill("thumb")
    upload(page, picture(2, 1))
    press(page, "Enrol")
    shows(page, "already enrolled for person-2", "conflict")
    press(page, "Enrol anyway")
    shows(page, "Finger thumb", "forced")

    press(page, "Identify", "nav")
    upload(page, picture(3, 2))
    press(page, "Identify")
    shows(page, f"Identified {NAME}", "identified")

    press(page, "People", "nav")
    shows(page, NAME, "people", "#people")
    page.once("dialog", lambda dialog: dialog.accept("third"))
    press(page, f"Rename {NAME}")
    shows(page, "Renamed to third", "renamed")
    page.once("dialog", lambda dialog: dialog.dismiss())
    press(page, "Remove person-2")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Remove person-1")
    shows(page, "Erased person-1", "removed")
    assert names(gallery) == ["person-2", "third"]
    press(page, "Log", "nav")
    shows(page, "identify", "log", "#events")


def test_a_reader_uses_the_camera_on_a_phone_and_sees_no_score(page, gallery):
    gallery.enroll("person-5", picture(CAMERA_FINGER))
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    sign_in(page, gallery.grant("door-1"))
    expect(page.locator("nav button:visible")).to_have_text(["Verify", "Identify"])
    press(page, "Start camera")
    press(page, "Take capture")
    for name, decision in ("person-1", "No match"), ("person-5", "Match"):
        page.get_by_label("Name").fill(name)
        press(page, "Verify")
        shows(page, decision, "camera")
        expect(page.locator("#result")).to_have_text(decision)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_api_docs_need_no_other_server(page):
    page.goto("/docs")
    shows(page, "/verify", "docs", "#swagger-ui")
