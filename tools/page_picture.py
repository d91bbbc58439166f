"""Draw docs/page.png, the page of a small site with synthetic fingers: `python -m tools.page_picture`.

It needs Chromium on the PATH.
"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.common import GEOMETRY, picture, scratch_folder
from benchmarks.doors.service import serving
from openveinnet import Gallery

PEOPLE = {
    "Day shift 1": {"group": "Days", "card": "40117"},
    "Day shift 2": {"group": "Days", "card": "40118"},
    "Night shift 1": {"group": "Nights", "card": "40152"},
    "Visitor 1": {"last_day": "2030-06-30", "doors": ["front"]},
}


def furnish(gallery: Gallery) -> None:
    gallery.grant("front", "door")
    gallery.add_group("Days", hours=["mon-fri 07:00-19:00"])
    gallery.add_group("Nights", hours=["mon-fri 22:00-06:00"])
    for finger, (name, settings) in enumerate(PEOPLE.items(), 1):
        gallery.add_person(name, **settings)
        gallery.enroll(name, [picture(finger, shot) for shot in range(3)], "right index", **GEOMETRY)


def main() -> None:
    with scratch_folder() as folder:
        with Gallery(location := str(folder / "g.db"), create=True) as gallery:
            furnish(gallery)
            key = gallery.grant("reception", "admin")
        with serving("--gallery", location) as (url, _), sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 900, "height": 540})
            page.goto(url)
            page.get_by_label("Access key").fill(key)
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("button", name="People", exact=True).click()
            page.get_by_text("Visitor 1").wait_for()
            page.screenshot(path=Path("docs/page.png"))


if __name__ == "__main__":
    main()
