"""The release's gallery takes on what came later: frames, rules and attendance."""

import shutil
from pathlib import Path

from tests.release.stored import done


def assert_serves_a_door():
    Path("frames/still").mkdir()
    for number in range(6):
        shutil.copy("frames/0001_1/3_1.png", f"frames/still/{number}.png")
    (entry,) = done("gallery attendance --door door-1")["attendance"]
    assert (entry["name"], entry["entries"]) == ("ada", 1)
    assert done("watch frames/still --log-days 36500")["name"] == "ada"
    done("gallery rules ada --door front")
    assert done("watch frames/still --log-days 36500")["reason"] == "wrong_door"
    done("gallery rules ada --clear")


def test_in_sqlite():
    assert_serves_a_door()
