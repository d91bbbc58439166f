"""Time the report on 6,000 captures: `python -m benchmarks.evaluation.report [--fingers N]`.

Scores come from made-up embeddings, and the pictures from one synthetic 640×480 frame. The first figure is
all that `--out` adds but t-SNE, the import of Matplotlib included.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.evaluation.protocols import Embeddings, make_dataset, make_embeddings, measure
from openveinnet.evaluation.protocols.labels import Labels, score_genuine
from openveinnet.evaluation.tsne import lay_out
from openveinnet.reports import write_reports
from openveinnet.synthetic import Sensor, capture

CAPTURES = 10


def main(fingers: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dataset = make_dataset(fingers, CAPTURES, lambda finger, shot: folder / f"{finger}-{shot}.png")
        templates = make_embeddings(fingers, CAPTURES)
        start = time.perf_counter()
        evaluation = measure(dataset, templates)
        figures = time.perf_counter() - start
        frame = Image.fromarray(capture(Sensor.draw(0), 0, 0, 0, 0, 0)).resize((640, 480))
        for pair in (*evaluation.worst_pairs["genuine"], *evaluation.worst_pairs["impostor"]):
            frame.save(pair.first.path)
            frame.save(pair.second.path)
        start = time.perf_counter()
        write_reports(evaluation, folder / "out")
        print(f"The report on {len(templates):,} captures: {time.perf_counter() - start:.1f} s")
    print(f"Scoring their embeddings, with all figures and intervals: {figures:.1f} s", flush=True)
    labels = Labels.of(dataset, np.ones(len(templates), bool))
    genuine = score_genuine(Embeddings(), templates, labels)
    start = time.perf_counter()
    if lay_out(templates.view(np.int8).astype(np.float32), labels, genuine):
        print(f"t-SNE: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fingers", type=int, default=600, help=f"of {CAPTURES} captures each")
    main(parser.parse_args().fingers)
