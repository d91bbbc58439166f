import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from openveinnet.networks.cpu.snakes import snakes
from openveinnet.networks.export.snake import FrozenSnakeBlock
from openveinnet.networks.layers.snake import SnakeBlock, SnakeConv, accumulate, sample
from tests.networks import oracle
from tests.networks.agreement import assert_agrees


@pytest.mark.parametrize("run", [SnakeConv.__call__, oracle.snake])
@pytest.mark.parametrize("axis", "xy")
@pytest.mark.parametrize("kernel", [3, 7, 9])
def test_matches_the_authors_layer(shared, kernel, axis, run):
    with np.load(shared / "reference/snake.npz") as file:
        case = {key[5:]: torch.from_numpy(file[key]) for key in file if key.startswith(f"k{kernel}_{axis}")}
    layer = SnakeConv(3, 8, kernel, along_x=axis == "x")
    layer.load_state_dict(
        {key: case[key.replace("taps", "tap").replace(".", "_")] for key in layer.state_dict()}
    )
    x = case["input"].requires_grad_()
    out = run(layer, x)
    (out.square().sum() / 2).backward()
    found = {"output": out, "input_grad": x.grad, "offset_weight_grad": layer.offset.weight.grad}
    for name, value in found.items():
        assert (value - case[name]).abs().max() <= 1e-4 * max(1, case[name].abs().max()), name


def test_offsets_add_up_from_the_centre():
    assert accumulate(torch.full((1, 9, 1, 1), 0.5)).flatten().tolist() == [2, 1.5, 1, 0.5, 0, 0.5, 1, 1.5, 2]


def test_the_shortest_snake_learns_its_offsets(either_form):
    block = either_form(SnakeBlock(16, 16, 3, scope=1, light=False, gelu=True))
    block(torch.randn(2, 16, 6, 7)).square().sum().backward()
    assert block.along_x.offset.weight.grad[[0, 2]].abs().amin() > 0
    assert block.along_y.offset.weight.grad[[3, 5]].abs().amin() > 0


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 12), st.integers(1, 20), st.sampled_from([3, 5, 9]), st.sampled_from([16, 32]))
def test_a_straight_snake_is_a_convolution_with_repeated_edges(height, width, kernel, channels):
    x, weight = torch.randn(2, channels, height, width), torch.randn(4, channels, kernel)
    matrix, half = weight.transpose(1, 2).flatten(1), kernel // 2
    still = torch.zeros(2, height, width, 2 * kernel + 2)
    fused = snakes(x.permute(0, 2, 3, 1).contiguous(), still, matrix.repeat(2, 1, 1), torch.zeros(2, 4), 1, 1)
    for along_x, part in zip((True, False), fused.chunk(2, 3), strict=True):
        padded = functional.pad(x, (half, half, 0, 0) if along_x else (0, 0, half, half), "replicate")
        expected = functional.conv2d(padded, weight.unsqueeze(2 if along_x else 3)).permute(0, 2, 3, 1)
        plain = sample(x, torch.zeros(2, kernel, height, width), along_x, 1) @ matrix.T
        torch.testing.assert_close([part, plain], [expected, expected], atol=1e-4, rtol=0)


def test_moves_stay_fp32_under_autocast():
    layer, x = SnakeConv(1, 8, 9, along_x=False), torch.rand(1, 1, 8, 224)
    with torch.autocast("cpu", torch.bfloat16):
        assert layer.moves(x).dtype == torch.float32
        stripes = (torch.arange(224) % 2).bfloat16().expand(1, 1, 8, 224)
        assert sample(stripes, torch.full((1, 9, 8, 224), 0.25), False, 1)[0, 4, 200].eq(0.25).all()


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize(("inputs", "outputs", "kernel"), [(1, 16, 9), (16, 32, 7), (32, 48, 3), (8, 8, 5)])
def test_block_agrees_with_the_oracle(either_form, inputs, outputs, kernel, light):
    block = either_form(SnakeBlock(inputs, outputs, kernel, scope=1.5, light=light, gelu=True))
    assert_agrees(block, lambda block, x: oracle.snake_block(block, x, True), torch.randn(3, inputs, 9, 13))


@pytest.mark.parametrize(
    ("light", "size"), [(False, (10, 12)), (True, (9, 13)), (True, (8, 16)), (False, (2, 2))]
)
def test_one_channel_stands_for_three_equal_ones(either_form, light, size):
    block = either_form(SnakeBlock(3, 16, 9, scope=1.5, light=light, gelu=False))

    def plain(block, x):
        return oracle.snake_block(block, x.repeat(1, 3, 1, 1), False)

    assert_agrees(block, plain, torch.rand(3, 1, *size), input_gradient=False)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.tuples(st.sampled_from([1, 8, 16]), st.integers(3, 26), st.integers(3, 26)),
    st.sampled_from([3, 5, 7, 9, 13, 15]),
    st.sampled_from([0, 0.7, 1, 2.5, 20]),
    st.booleans(),
)
@torch.no_grad()
def test_the_frozen_block_agrees_with_the_oracle_up_to_its_borders(shape, kernel, scope, light):
    torch.manual_seed(0)
    block = SnakeBlock(shape[0], 16, kernel, scope=scope, light=light, gelu=light).eval()
    for tensor in (*block.parameters(), block.fuse.norm.running_mean):
        tensor.add_(0.1 * torch.randn_like(tensor))
    x = torch.randn(1, *shape)
    expected = oracle.snake_block(block, x, light)
    error = FrozenSnakeBlock(block, shape)(x) - expected
    assert error.abs().max() <= 2e-4 * expected.abs().max()
