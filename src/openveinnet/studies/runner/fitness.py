"""Whether a cluster's worker can do a study's runs. This runs on the worker."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from openveinnet.studies.plan.runs import Run
from openveinnet.support.errors import InputError
from openveinnet.support.importing import import_object


def check_worker(runs: Sequence[Run], folder: Path, device: str, version: str) -> None:
    """Raises what would fail its runs: another version, or no `folder`, data, method, extra or device."""
    if (own := metadata.version("openveinnet")) != version:
        raise InputError(f"it has openveinnet {own}, not {version}")
    if not folder.is_dir():
        raise InputError(f"it cannot see {folder}; --out and the data must be on a shared disk")
    singles = [each for run in runs for each in run.members or [run]]
    for method in {(run.method.label, run.method.source): run.method for run in singles}.values():
        if method.recipe:
            from openveinnet.training.loop import choose_device
            from openveinnet.training.own_code import own_code

            choose_device(device)
            for path in own_code(method.recipe).values():
                import_object(path)
        elif method.kind == "python":
            import_object(method.source)
        elif method.kind == "matcher":
            method.matcher()
        elif not Path(method.source).is_file():
            raise InputError(f"it cannot see {method.source}")
    for subset in {subset for run in runs for subset in (*run.train, run.test)}:
        subset.load()
