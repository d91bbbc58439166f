import json
import os
import socket
import subprocess
import sys

import pytest
import torch

from openveinnet.datasets import load_dataset
from openveinnet.matchers import Model
from openveinnet.support.config import merge, read_toml
from openveinnet.support.errors import InputError
from openveinnet.training import Weights, make_recipe, train

# Without batch norms and augmentation, two batches of 4 have exactly the gradient of one batch of 8.
SETTINGS = """
images = 48
keep = "last"
network = { height = 85, width = 85 }
optimizer = { name = "sgd", rate = 0.02 }
augment = { flip_along = 0, shift = 0, rotation = 0, zoom = 0 }
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
@pytest.mark.slow
def test_two_processes_learn_what_one_learns_from_twice_the_batch(fingers, tmp_path):
    config, two, one = tmp_path / "recipe.toml", tmp_path / "two", tmp_path / "one"
    config.write_text(SETTINGS)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    command = "-m openveinnet train --preset veinattnet --set batch=4 --device cpu --kind crop --json"
    printed = subprocess.check_output(
        [sys.executable, *torchrun.split(), *command.split(), fingers, "--config", config, "--out", two],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        timeout=300,
    )
    result = json.loads(printed)
    assert (result["steps"], result["images"], result["finished"]) == (6, 48, True)
    assert Model.open(two).info.images_seen == 48

    def alone(out, **changes):
        recipe = make_recipe("veinattnet", merge(read_toml(config), changes))
        train([load_dataset(fingers)], recipe, out, device="cpu", kind="crop")
        return torch.cat([tensor.flatten() for tensor in Weights.load(out).tensors.values()])

    start, expected = alone(tmp_path / "start", images=4, batch=4, optimizer={"rate": 0}), alone(one, batch=8)
    found = torch.cat([tensor.flatten() for tensor in Weights.load(two).tensors.values()])
    assert (found - expected).norm() < 0.1 * (expected - start).norm()  # bf16 rounds the two differently

    (two / "model.onnx").unlink()
    with pytest.raises(InputError, match="a run of 2 processes"):
        alone(two, batch=4)
