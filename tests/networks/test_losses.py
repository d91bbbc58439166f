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
