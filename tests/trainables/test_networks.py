"""The tuned networks against their textbook forms: the same outputs and the same gradients."""

import copy

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from seatune.trainables import BITCA, TCN, TCNAM, BiTCN, Transformer
from seatune.trainables.adam import Adam
from seatune.trainables.denoising import Denoiser
from seatune.trainables.model import Shape
from seatune.trainables.tcn import covering_dilations
from tests import textbook


def assert_equal(ours, plain, window, channels):
    pairs = textbook.copy_weights(plain.double(), ours.double())
    x, towards = torch.randn(5, window, channels, dtype=torch.float64), torch.randn(5, 2, dtype=torch.float64)
    outputs = ours(x.transpose(0, 1).contiguous()), plain(x)
    torch.testing.assert_close(*outputs)
    for output in outputs:
        (output * towards).sum().backward()
    assert len(pairs) == len(list(ours.parameters())) == len(list(plain.parameters()))
    for parameter, theirs, arrange in pairs:
        torch.testing.assert_close(parameter.grad, arrange(theirs.grad))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    window=st.integers(1, 70),
    channels=st.sampled_from([1, 3, 6]),
    kernel_size=st.integers(2, 6),
    dilations=st.lists(st.integers(1, 30), min_size=1, max_size=4),
)
def test_tcn(window, channels, kernel_size, dilations):
    torch.manual_seed(0)
    sizes = {"kernel_size": kernel_size, "filters": 6, "dilations": dilations}
    assert_equal(
        TCN(Shape(window, channels, 2, 5), TCN.Settings(**sizes)), textbook.TCN(channels, 2, **sizes), window, channels
    )


def test_the_streaming_papers_tcn_computes_few_steps():
    torch.manual_seed(0)
    sizes = {"kernel_size": 5, "filters": 64, "dilations": [1, 5, 25, 125, 150]}
    ours = TCN(Shape(150, 1, 2, 5), TCN.Settings(**sizes))
    assert_equal(ours, textbook.TCN(1, 2, **sizes), 150, 1)
    assert [len(ours.blocks[:n](torch.zeros(150, 1, 1).double())) for n in range(1, 6)] == [30, 6, 2, 1, 1]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    window=st.integers(1, 14),
    kernel_size=st.integers(1, 6),
    filters=st.sampled_from([3, 5, 12]),
    attention_dim=st.sampled_from([2, 8, 30]),
    lstm_units=st.sampled_from([1, 7]),
    blocks=st.integers(1, 3),
)
def test_bitca(window, **sizes):
    torch.manual_seed(0)
    ours = BITCA(Shape(window, 5, 2, 5), BITCA.Settings(precision="float32", **sizes))
    assert_equal(ours, textbook.BITCA(5, 2, **sizes), window, 5)


def test_bfloat16_trains_along_the_same_gradient_and_predicts_in_float32():
    gradients, predictions = [], []
    for precision in "float32", "bfloat16":
        torch.manual_seed(0)
        model = BITCA(Shape(10, 5, 4, 64), BITCA.Settings(precision=precision))
        x = torch.randn(10, 64, 5)
        torch.nn.functional.mse_loss(model(x), x[-1, :, :4]).backward()
        gradients.append(torch.cat([parameter.grad.flatten() for parameter in model.parameters()]))
        predictions.append(model.eval()(x))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.995
    assert not torch.equal(*gradients)
    assert torch.equal(*predictions)


@pytest.mark.parametrize("kind", [TCN, BITCA])
def test_dropout_acts_in_training_only(kind):
    model, x = kind(Shape(8, 3, 2, 4), kind.Settings(dropout=0.5)), torch.randn(8, 4, 3)
    model(x).sum().backward()
    assert not torch.equal(model(x), model(x))
    assert torch.equal(model.eval()(x), model(x))


def test_default_dilations_cover_the_window():
    assert [covering_dilations(3, window) for window in (5, 6, 17, 18)] == [[1], [1, 3], [1, 3], [1, 3, 9]]


@pytest.mark.parametrize(("kind", "part"), [(BiTCN, {"attention_dim": None}), (TCNAM, {"backwards": False})])
def test_the_papers_rivals_each_lack_one_part(kind, part):
    sizes = {"kernel_size": 3, "filters": 6, "lstm_units": 5} | ({} if kind is BiTCN else {"attention_dim": 4})
    ours = kind(Shape(7, 3, 2, 5), kind.Settings(precision="float32", **sizes))
    assert_equal(ours, textbook.BITCA(3, 2, **sizes | part), 7, 3)


def test_an_encoder_layer_is_torchs():
    ours = Transformer(Shape(6, 3, 2, 5), Transformer.Settings(dim=8, heads=2)).layers[0]
    plain = torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    plain.self_attn.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    plain.self_attn.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    plain.self_attn.out_proj, plain.linear1, plain.linear2 = ours.merge, ours.feedforward[0], ours.feedforward[2]
    x = torch.randn(5, 6, 8)
    torch.testing.assert_close(ours(x, x), plain(x))
    torch.testing.assert_close(ours(x, x[:, -1:]), plain(x)[:, -1:])


@pytest.mark.parametrize(("wavelet", "steps"), [("db4", 64), ("haar", 9), ("sym3", 31)])
def test_denoising_is_pywavelets_soft_threshold(wavelet, steps):
    torch.manual_seed(0)
    clean = torch.sin(torch.arange(steps)[:, None, None] / 9 + 6 * torch.rand(200, 2)).double()
    noisy, denoiser = clean + 0.3 * torch.randn(clean.shape), Denoiser(wavelet, 1.0, steps, 2)
    denoiser.fit(noisy)
    assert denoiser.noise.tolist() == pytest.approx([0.3, 0.3], rel=0.35)
    smooth, *details = pywt.wavedec(noisy[:, 0, 0].numpy(), wavelet)
    limit = float(denoiser.noise[0]) * np.sqrt(2 * np.log(steps))
    expected = pywt.waverec([smooth, *(pywt.threshold(band, limit) for band in details)], wavelet)[:steps]
    np.testing.assert_allclose(denoiser(noisy)[:, 0, 0], expected, atol=1e-9)
    assert (denoiser(noisy) - clean).std() < 0.25


def test_adam_steps_as_torchs_own():
    torch.manual_seed(0)
    ours, x = torch.nn.Linear(3, 2), torch.randn(8, 3)
    theirs = copy.deepcopy(ours)
    adam, plain = (
        Adam([*ours.parameters(), torch.nn.Parameter(x[0].clone())], 0.1),
        torch.optim.Adam(theirs.parameters(), 0.1),
    )
    for _ in range(5):
        adam.descend(ours(x).square().mean())
        textbook.step(theirs, plain, x, torch.zeros(8, 2))
    torch.testing.assert_close(ours.weight, theirs.weight)
