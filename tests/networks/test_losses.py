import pytest
import torch
from torch.nn.functional import cosine_similarity, cross_entropy

from openveinnet.networks.config import LOSSES, LossConfig
from openveinnet.networks.losses import build_loss


def test_both_forms_of_cah():
    x, labels = torch.randn(6, 8), torch.arange(6) % 4
    for form in ("code", "printed"):
        loss = build_loss(LossConfig(form=form), 8, 4)
        angles = cosine_similarity(x[:, None], loss.directions, dim=2).acos()
        printed = (angles.exp().sum(1).log() - 0.3 * angles[range(6), labels]).mean()
        term = 0.3 * cross_entropy(angles, labels) if form == "code" else printed
        torch.testing.assert_close(loss(x, labels), cross_entropy(loss.logits(x), labels) + term)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("name", LOSSES)
def test_extreme_embeddings_give_finite_gradients(name, mixed):
    loss = build_loss(LossConfig(name), 8, 4)
    direction = getattr(loss, "directions", torch.ones(1, 8))[0].detach()
    x = torch.stack([direction, -direction, 0 * direction]).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
        value = loss(x, torch.zeros(3, dtype=torch.long))
    value.backward()
    assert value.dtype == torch.float32
    assert all(each.isfinite().all() for each in [value, x.grad, *(p.grad for p in loss.parameters())])


@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_learns_to_classify(name):
    loss, x, labels = build_loss(LossConfig(name), 8, 4), torch.randn(4, 8), torch.arange(4)
    optimiser = torch.optim.Adam(loss.parameters(), 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        loss(x, labels).backward()
        optimiser.step()
    assert loss.logits(x).argmax(1).equal(labels)


def test_the_other_losses_follow_their_definitions():
    x, labels = torch.randn(6, 64) * torch.logspace(-1.5, 1.2, 6)[:, None], torch.arange(6) % 4
    own, lengths = torch.eye(4)[labels].bool(), x.norm(dim=1)
    losses = {name: build_loss(LossConfig(name, beta=0.01), 64, 4) for name in LOSSES}

    def angles(name):
        return cosine_similarity(x[:, None], losses[name].directions, dim=2).acos()

    def with_target(name, target):
        return cross_entropy(64 * torch.where(own, target[:, None], angles(name).cos()), labels)

    def softmax(name):
        return cross_entropy(losses[name].logits(x), labels)

    a = lengths.clamp(1, 51)
    mean, deviation = 0.99 * 20 + 0.01 * lengths.mean(), 0.99 * 100 + 0.01 * lengths.std(correction=0)
    q = (0.333 * (lengths - mean) / deviation).clamp(-1, 1)
    expected = {
        "softmax": softmax("softmax"),
        "nll": softmax("nll"),
        "mse": (losses["mse"].logits(x) - own.float()).square().sum(1).mean(),
        "centre": softmax("centre") + 0.01 * angles("centre")[own].mean(),
        "arcface": with_target("arcface", (angles("arcface")[own] + 0.5).cos()),
        "magface": with_target("magface", (angles("magface")[own] + 0.45 + 0.55 * (a - 1) / 50).cos())
        + 5 * (a / 51**2 + 1 / a).mean(),
        "adaface": with_target("adaface", (angles("adaface")[own] - 0.4 * q).cos() - 0.4 * (1 + q)),
    }
    torch.testing.assert_close(
        {name: losses[name](x, labels) for name in expected}, expected, rtol=1e-4, atol=0
    )
