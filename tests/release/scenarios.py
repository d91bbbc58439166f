"""What a user's programs do with the stored files. `pins/` has the release's answer to each step.

Each scenario starts from a fresh copy. `first.onnx` is the first shipped model, whatever `default` is now.
"""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from openveinnet import CaptureRefusedError, compare, load_matcher
from tests.release.serving import ask

ADA, JOSE, CLEO, STRANGER = (f"frames/000{person}_1/3_1.png" for person in (1, 2, 3, 4))
GENUINE = f"frames/0001_1/1_1.png {ADA}"
EMBEDDING = "--gallery embedding.db"

DECISIONS = [
    "gallery list",
    f"verify ada {ADA}",
    f"verify 'José/指 2' {JOSE} --finger default --fmr 0.001",
    f"verify ada {STRANGER}",
    f"identify {JOSE} --fpir 0.05 --shortlist 2",
    f"identify {STRANGER}",
]

COMMANDS = {
    "gallery": ["gallery info", "gallery log", *DECISIONS, f"verify cleo {CLEO}", "identify blank.png"],
    "gallery is edited": [
        f"enroll ada {ADA} --matcher default",
        "enroll ada frames/0001_1/1_1.png",
        f"enroll impostor {JOSE}",
        f"enroll dan {STRANGER} --finger thumb --kind frame --pose standing",
        "gallery rename ada eve",
        "gallery rename eve ring --finger left-index",
        "gallery remove 'José/指 2'",
        "gallery revoke door-2",
        "gallery grant porter",
        "gallery compact",
        "gallery list",
        "identify frames/0004_1/1_1.png",
    ],
    "gallery is copied and rekeyed": [
        "gallery backup copy.db",
        "gallery rekey --new-key-file new.key",
        f"verify ada {ADA} --key-file new.key",
        f"verify ada {ADA} --gallery copy.db",
    ],
    "gallery moves through its kept images": [
        "gallery migrate --matcher model",
        "gallery migrate --matcher first.onnx",
        "gallery info",
        f"verify ada {ADA}",
    ],
    "backup": [
        f"verify cleo {CLEO} --gallery backup.db",
        "gallery restore backup.db",
        "gallery restore backup.db --replace",
        "gallery info",
        *DECISIONS,
        "gallery migrate --matcher first.onnx",
        "gallery migrate --matcher first.onnx --drop-missing",
    ],
    "gallery of embeddings": [
        f"gallery info {EMBEDDING}",
        f"gallery list {EMBEDDING}",
        f"verify ben b/0001_2/2_1.png {EMBEDDING}",
        f"identify b/0002_1/2_1.png {EMBEDDING}",
        f"enroll 01 b/0002_1/2_1.png --matcher embedding {EMBEDDING}",
        f"calibrate a/manifest.csv --fmr 0.01 {EMBEDDING}",
        f"verify ben b/0001_2/2_1.png {EMBEDDING}",
    ],
    "trained model": [
        f"compare {GENUINE} --matcher model",
        "compare b/0001_1/1_1.png b/0002_1/1_1.png --matcher model/model.onnx",
        "evaluate a/manifest.csv --matcher model",  # it knows these people
        "evaluate a/manifest.csv --matcher model --allow-training-people",
    ],
    "evaluation": [
        "evaluate b/manifest.csv --matcher first.onnx --fpir 0.2",
        "evaluate b/manifest.csv --matcher mcp --against evaluation",
        "evaluate frames --matcher first.onnx --against evaluation",
    ],
    "score files": [
        "metrics evaluation/scores.csv --threshold 0.4",
        "metrics evaluation/scores-4col.txt --format bob-4col",
        "metrics evaluation/genuine.txt evaluation/impostor.txt --distance",
    ],
    "compare": [
        f"compare {GENUINE} --matcher first.onnx --fmr 0.001",
        f"compare {ADA} {STRANGER} --matcher first.onnx",
        f"compare {ADA} blank.png --matcher first.onnx",
        f"compare {ADA} missing.png --matcher first.onnx",
    ],
    "explain": [f"explain {GENUINE} --matcher first.onnx --no-network"],
    "inspect": ["inspect untidy --matcher first.onnx --kind crop"],
    "bench": ["bench --matcher first.onnx --seconds 0"],
    "synth": ["synth --out new --people 1 --kind crop"],
}

HANDCRAFTED = ("mcp", "rlt", "wld", "mcp-plain", "rlt-plain", "wld-plain")

# The holder of the key, the request, its images, and its other fields.
REQUESTS = [
    (None, "GET /health", [], {}),
    ("office", "GET /v1/events?limit=3&before=9", [], {}),
    ("office", "GET /v1/me", [], {}),
    ("door-1", "GET /v1/me", [], {}),
    ("lost", "GET /v1/me", [], {}),
    ("door-1", "GET /v1/people", [], {}),
    ("door-1", "POST /v1/verify", [ADA], {"name": "ada"}),
    ("door-1", "POST /v1/verify", [ADA], {"name": "nobody"}),
    ("door-1", "POST /v1/identify", [JOSE], {}),
    ("door-1", "POST /v1/identify", [STRANGER], {}),
    ("door-1", "POST /v1/identify", ["blank.png"], {}),
    ("door-1", "POST /v1/identify", ["mine.py"], {}),
    ("door-1", "POST /v1/preview", [ADA], {}),
    ("door-1", "POST /v1/preview", ["blank.png"], {}),
    ("office", "POST /v1/verify", [ADA], {"name": "ada", "finger": "left-index"}),
    ("office", "POST /v1/verify", [ADA], {"name": "nobody"}),
    ("office", "POST /v1/identify", [ADA], {}),
    ("office", "POST /v1/enroll", [CLEO, "frames/0003_1/1_1.png"], {"name": "cleo", "finger": "ring"}),
    ("office", "POST /v1/enroll", [ADA], {"name": "twin"}),
    ("office", "POST /v1/enroll", [ADA], {"name": "twin", "force": "true"}),
    ("office", "PATCH /v1/people?name=cleo&new_name=clara", [], {}),
    ("office", "DELETE /v1/people?name=twin", [], {}),
    ("office", "GET /v1/people", [], {}),
    ("office", "GET /v1/people?search=a&offset=0&limit=1", [], {}),
]


def add_faulty_captures():
    """`blank.png`, and a dataset with a refused, a repeated and a mislabelled capture."""
    Image.new("L", (160, 400)).save("blank.png")
    faults = {"0001_1/blank": "blank", "0001_2/again": "a/0001_2/1_1", "0002_1/other": "a/0002_2/2_2"}
    sources = {f"{path.parent.name}/{path.name}": path for path in Path("a").glob("000[123]_?/?_1.png")}
    for name, source in (sources | {f"{k}.png": Path(f"{v}.png") for k, v in faults.items()}).items():
        Path("untidy", name).parent.mkdir(parents=True, exist_ok=True)
        Path("untidy", name).write_bytes(source.read_bytes())


def access_keys():
    return json.loads(Path("access-keys.json").read_bytes())


def answers_over_http(url):
    keys = access_keys()
    for holder, request, images, fields in REQUESTS:
        answer = ask(url, keys.get(holder), request, *images, **fields)
        yield {"status": answer.status_code, "json": answer.json() if answer.content else None}


def scores_from_images(name):
    """Genuine and impostor pairs of standing frames, lying frames and crops, and the thresholds."""
    matcher, frames = load_matcher(name), ["frames/0001_1/1_1.png", ADA, STRANGER]
    sets = {
        "standing": frames,
        "lying": [np.asarray(Image.open(frame)).T for frame in frames],
        "crops": ["b/0001_1/1_1.png", "b/0001_1/2_1.png", "b/0002_1/1_1.png", "b/0002_1/2_1.png"],
    }
    found = {
        form: {"scores": [_score(*pair, matcher) for pair in combinations(images, 2)]}
        for form, images in sets.items()
    }
    return found | {"thresholds": [matcher.threshold(fmr) for fmr in (None, 1e-2, 1e-3)]}


def _score(probe, reference, matcher):
    try:
        return compare(probe, reference, matcher).score
    except CaptureRefusedError:
        return "refused"
