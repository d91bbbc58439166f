"""Draw docs/report.png from synthetic fingers: `python -m tools.report_picture`. Needs Chromium."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from openveinnet import evaluate
from openveinnet.reports import REPORT_FILE, write_reports
from openveinnet.synthetic import write_dataset

PICTURE = Path("docs/report.png")
WIDTH = 1200


def write_report(folder: Path) -> Path:
    """Of two matchers that make some errors, so that the plots have curves to show."""
    write_dataset(folder / "synthetic fingers", people=20, kind="crop")
    first, second = (
        evaluate(folder / "synthetic fingers/manifest.csv", name) for name in ("embedding", "wld")
    )
    write_reports(first, folder, against=[second], captures=False)
    return folder / REPORT_FILE


def photograph(report: Path) -> Image.Image:
    """The page down to the end of its first row of plots."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.set_content(report.read_text("utf-8"))
        plot = page.locator(".plots section").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": plot["y"] + plot["height"] + 8}
        return Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        picture = photograph(write_report(Path(scratch)))
    picture.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)
