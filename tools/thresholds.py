"""Measure the shipped models' thresholds on every pair of different people's fingers in some datasets.

    python -m tools.thresholds VERA SDUMLA+ROLLED FV-USM+SESSIONS FINGERS --scores FOLDER

Datasets of one sensor are joined by `+`, which adds the pairs between them. It writes the tables to
`matchers/shipped/revisions.json`. Each sensor is then left out in turn, to show what the others' table does
on a sensor that had no say in it. docs/model.md explains the method.
"""

import argparse
import hashlib
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from openveinnet.compute.runtime import open_session
from openveinnet.datasets import load_dataset
from openveinnet.evaluation.extraction import extract_all, sample_images
from openveinnet.evaluation.protocols.pairs import score_blocks
from openveinnet.matchers import Model, model_matcher, revisions, shipped
from openveinnet.matchers.identity import Scoring
from openveinnet.matchers.model import METADATA_KEY
from openveinnet.matchers.thresholds import Table

RATES = np.array([float(f"1e-{power}") for power in range(1, 13)])
MEASURED = 1e-6
MARGIN = 10
"""A margin for other sensors and people: a rate gets the threshold of one this many times smaller."""
ALIGNED_VERSIONS = {"v1": 1, "v2": 3}

log = logging.getLogger(__name__)


def strangers_scores(model: Model, scorings: Sequence[Scoring], folders: Sequence[Path]) -> list[np.ndarray]:
    """For an aligned scoring and for the cosine, from the highest down.

    A capture that two datasets share counts once. A folder such as `006_2` holds a finger of person 6.
    """
    captures = [capture for folder in folders for capture in load_dataset(folder).captures]
    aligned, cosine = (model_matcher(model, "", scoring) for scoring in scorings)
    found = extract_all(captures, aligned, aligned.detect_geometry(sample_images(captures)))
    log.warning("%s: %d of %d captures refused", folders[0].name, len(found.failures), len(captures))
    people = np.unique([re.sub(r"_\d+$", "", capture.person) for capture in captures], return_inverse=True)[1]
    templates, first = np.unique(found.templates, axis=0, return_index=True)
    people, results = people[found.acquired][first], []
    for matcher, rows in (aligned, templates), (cosine, aligned.embeddings_in(templates)):
        blocks = score_blocks(matcher, rows)
        scores = [b.scores[b.counted() & (people[b.rows, None] != people[b.columns])] for b in blocks]
        results.append(np.sort(np.concatenate(scores))[::-1])
    return results


def needed(falling: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The lowest thresholds at which no more than these rates of the scores match."""
    return falling[np.floor(rates * len(falling)).astype(int)] + 1e-6


def fitted_tail(falling: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The scores at these rates by a Weibull tail, a + b·(−ln rate)^k in Fisher's z.

    It is fitted from a rate of 1e-3 down to the tenth highest score. k lies between that of a normal
    distribution, 0.5, and that of an exponential one, 1.
    """
    seen = np.geomspace(1e-3, 10 / len(falling), 20)
    z = np.arctanh(needed(falling, seen))
    fits = {k: np.polyfit((-np.log(seen)) ** k, z, 1, full=True)[:2] for k in np.linspace(0.5, 1, 11)}
    k = min(fits, key=lambda k: fits[k][1][0])
    return np.tanh(np.polyval(fits[k][0], (-np.log(rates)) ** k))


def table_of(sensors: Sequence[np.ndarray]) -> np.ndarray:
    """At each of `RATES`, the fitted tail of all the scores, or more where one sensor needs more.

    Below `MEASURED` the tail stops bending: each decade costs as much as the last measured one.
    """
    rates, pooled = RATES[RATES >= MEASURED], np.sort(np.concatenate(sensors))[::-1]
    tail = fitted_tail(pooled, rates / MARGIN)
    measured = np.max([tail * (rates <= 1e-3), *(needed(each, rates) for each in sensors)], axis=0)
    decades = np.log10(MEASURED / RATES[len(rates) :])
    beyond = np.tanh(np.arctanh(measured[-1]) + np.diff(np.arctanh(tail[-2:])) * decades)
    table = np.ceil(np.concatenate([measured, beyond]) * 1000)
    steps = np.arange(len(table))  # a smaller rate always costs something
    return (np.maximum.accumulate(table - steps) + steps) / 1000


def report(title: str, sensors: dict[str, np.ndarray]) -> None:
    pooled = np.sort(np.concatenate(list(sensors.values())))[::-1]
    print(f"{title}, {len(pooled):,} pairs: {table_of(list(sensors.values())).tolist()}")
    print(f"  the pairs' own quantiles: {needed(pooled, RATES[:6]).round(3)}")
    for name, scores in sensors.items():
        table = table_of([other for key, other in sensors.items() if key != name])
        counts = {float(RATES[n]): (float(table[n]), int((scores >= table[n]).sum())) for n in (3, 4, 5)}
        print(f"  without {name}: threshold and false matches among its {len(scores):,} pairs {counts}")


def measured_tables(model: Model, aligned: int, sensors: Sequence[str], kept: Path) -> dict[str, Table]:
    """For that version of the aligned scoring, and for the cosine. Scores are kept for the next run."""
    scorings = [("aligned", aligned), ("cosine", 1)]
    scores: list[dict[str, np.ndarray]] = [{}, {}]
    for folders in ([Path(folder) for folder in sensor.split("+")] for sensor in sensors):
        name = "+".join(folder.name for folder in folders)
        files = [kept / f"{model.digest[:8]}-{scoring}{number}-{name}.npy" for scoring, number in scorings]
        if not all(file.exists() for file in files):
            for file, found in zip(files, strangers_scores(model, scorings, folders), strict=True):
                np.save(file, found)
        for by_sensor, file in zip(scores, files, strict=True):
            by_sensor[name] = np.load(file)
    tables = {}
    for (scoring, _), by_sensor in zip(scorings, scores, strict=True):
        report(scoring, by_sensor)
        tables[scoring] = tuple(zip(RATES.tolist(), table_of(list(by_sensor.values())).tolist(), strict=True))
    return tables


def revision_of(version: str, sensors: Sequence[str], kept: Path) -> dict[str, object]:
    print(version)
    model = Model.open(shipped.model_path(version))
    tables = measured_tables(model, ALIGNED_VERSIONS[version], sensors, kept)
    description = open_session(model.data).get_modelmeta().custom_metadata_map[METADATA_KEY]
    fields = {"scoring": "aligned", "scoring_version": ALIGNED_VERSIONS[version], "measured_fmr": MEASURED}
    return {
        "file": model.digest,
        "description": hashlib.sha256(description.encode()).hexdigest(),
        "fields": fields | {"thresholds": tables},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sensors", nargs="+")
    parser.add_argument("--scores", type=Path, required=True, help="where scores are kept for the next run")
    parser.add_argument("--versions", nargs="+", default=shipped.VERSIONS)
    arguments = parser.parse_args()
    if len(arguments.sensors) < 2:
        parser.error("leaving one sensor out needs at least two")
    arguments.scores.mkdir(parents=True, exist_ok=True)
    found = json.loads(revisions.FILE.read_bytes())
    found |= {each: revision_of(each, arguments.sensors, arguments.scores) for each in arguments.versions}
    text = re.sub(r"\[\s+([^\s\[]+)\s+(\S+)\s+\]", r"[\1 \2]", json.dumps(found, indent=1))
    revisions.FILE.write_text(text + "\n", "utf-8")
