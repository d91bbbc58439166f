"""How `stored-2fa6634/gallery/` was made: by that release, in `tests/release`. It is never made again.

The fingers are synthetic and the key guards nothing. The model is left out for its size.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from openveinnet.gallery import Gallery, Rules

FOLDER = Path("stored-2fa6634/gallery")

if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    with Gallery(FOLDER / "second.db", create=True, key_file=FOLDER / "second-key.txt") as gallery:
        gallery.enroll("ada", [f"stored/frames/0001_1/{n}_1.png" for n in (1, 2)], "left", keep_images=True)
        gallery.enroll("José/指 2", "stored/frames/0002_1/1_1.png")
        keys = {holder: gallery.grant(holder) for holder in ("front", "lost")}
        gallery.revoke("lost")
        gallery.set_time_zone("Europe/Paris")
        assert gallery.attempt("stored/frames/0001_1/3_1.png", by="front")
        gallery.set_rules("ada", Rules(doors=["front"], last_day="2999-01-01"))
        gallery.set_rules("José/指 2", Rules(disabled=True, hours=["mon-fri 9:00 – 5:00", "sat 10:00-02:00"]))
        facts = {
            "keys": keys,
            "model": gallery.info().model_sha256,
            "bookmark": gallery.bookmark("webhook"),
            "events": [asdict(event) for event in gallery.events()],
            "people": [asdict(person) for person in gallery.people()],
            "attendance": [asdict(row) for row in gallery.attendance()],
        }
    (FOLDER / "second.json").write_text(json.dumps(facts) + "\n")
    with closing(sqlite3.connect(FOLDER / "second.db")) as database:
        database.executescript(
            "UPDATE model SET onnx = x''; DELETE FROM sightings WHERE reader IS NULL; VACUUM"
        )
