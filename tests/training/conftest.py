import pytest
import torch

from openveinnet.datasets import load_dataset
from openveinnet.training import train
from tests.training.tiny import make_fingers, tiny_recipe


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """Tiny tensors gain nothing from threads, which stall on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def fingers(tmp_path_factory):
    return make_fingers(tmp_path_factory.mktemp("fingers"))


@pytest.fixture(scope="package")
def run(fingers, tmp_path_factory):
    """The folder of a finished run of the tiny recipe. Tests leave it as it is."""
    out = tmp_path_factory.mktemp("run")
    train([load_dataset(fingers)], tiny_recipe(), out, device="cpu", kind="crop")
    return out
