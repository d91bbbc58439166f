import numpy as np
import pytest
import torch

from openveinnet.networks.cpu.neighbours import max_relative
from openveinnet.networks.layers.graph import Grapher, nearest
from tests.networks import oracle
from tests.networks.agreement import assert_agrees


@pytest.mark.parametrize("run", [Grapher.__call__, oracle.grapher])
def test_matches_the_authors_unit(shared, either_form, run):
    with np.load(shared / "reference/grapher.npz") as file:
        case = {key: torch.from_numpy(file[key]) for key in file}
    unit = either_form(Grapher(16, (7, 7), 9)).eval()
    for key, tensor in unit.state_dict().items():
        if tensor.is_floating_point():
            name = key.replace("conv.", "").replace("running_", "").replace(".", "_")
            tensor.copy_(case[name].view_as(tensor))
    torch.testing.assert_close(unit.bias, case["position_bias"].float(), atol=1e-5, rtol=0)
    torch.testing.assert_close(run(unit, case["input"]), case["output"], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("channels", "grid", "neighbours", "options"),
    [
        (64, (5, 9), 18, {}),
        (16, (3, 3), 9, {}),
        (32, (4, 8), 1, {}),
        (24, (4, 5), 4, {}),
        (16, (4, 5), 4, {"dilation": 3}),
        (16, (4, 5), 4, {"max_last": True}),
    ],
)
def test_agrees_with_the_oracle(either_form, channels, grid, neighbours, options):
    unit = either_form(Grapher(channels, grid, neighbours, **options))
    assert_agrees(unit, oracle.grapher, torch.randn(3, channels, *grid))


def test_ties_do_not_crowd_out_a_nearer_node():
    x = torch.ones(1, 1, 20, 16)
    x[0, 0, -1] = 2  # The same direction as the rest, so only the bias tells it from them.
    bias = torch.zeros(20, 20)
    bias[:, -1] = -1
    assert max_relative(x, bias, 3)[0, 0, :-1, 1::2].eq(1).all()


def test_stochastic_edges_are_drawn_from_the_candidates_in_training_only():
    unit, nodes = Grapher(16, (4, 5), 4, dilation=3, epsilon=1), torch.randn(2, 20, 16)
    candidates, drawn = nearest(nodes, unit.bias, 12), unit.edges(nodes)
    assert (drawn[..., None] == candidates[:, :, None]).any(3).all()
    assert not drawn.equal(candidates[..., ::3])
    assert unit.eval().edges(nodes).equal(candidates[..., ::3])
