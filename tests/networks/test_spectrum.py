import torch
from torch.nn import functional

from openveinnet.networks.layers.spectrum import SpectrumHead


def test_the_spectrum_bears_a_shift_that_ruins_the_maps_correlation():
    torch.manual_seed(0)
    first, other = torch.randn(2, 1, 6, 32, 40)
    maps = torch.cat([first, first.roll((3, 2), (2, 3)), other])
    spectra = functional.normalize(SpectrumHead(6, 32, 40, 8).joined(torch.ones(3, 8), maps)[:, 8:])
    assert spectra[0] @ spectra[1] > 0.7 > 0.35 > spectra[0] @ spectra[2]
    assert functional.cosine_similarity(maps[0].flatten(), maps[1].flatten(), 0) < 0.1


def test_it_keeps_the_judges_odds_and_has_gradients_on_a_blank_map():
    embeddings, maps = torch.randn(2, 8), torch.zeros(2, 2, 8, 10, requires_grad=True)
    out = SpectrumHead(2, 8, 10, 8)(embeddings, maps)
    out.sum().backward()
    assert torch.allclose(out.norm(dim=1), embeddings.norm(dim=1)) and maps.grad.isfinite().all()
