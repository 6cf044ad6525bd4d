import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm

from seatune.trainables import LSSVR, RBF, SVR
from tests import textbook
from tests.arrays import fitted, fitted_mlssvr


def predict(model, x):
    return model(torch.as_tensor(x)[None])


def problem(samples, outputs, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(samples, 3))
    return x, np.sin(x @ rng.normal(size=(3, outputs))) + 5, rng.normal(size=(20, 3))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([1, 2, 3, 5]), st.integers(-5, 15), st.integers(-10, 10), st.integers(-15, 3))
def test_it_equals_the_full_system_over_the_default_space(outputs, gamma, coupling, p):
    x, y, new = problem(60, outputs)
    gamma, coupling, p = 2.0**gamma, 2.0**coupling, 2.0**p
    expected = textbook.mlssvr_predict(new, x, *textbook.mlssvr_fit(x, y, gamma, coupling, p), coupling, p)
    model = fitted_mlssvr(x, y, {"gamma": gamma, "lambda": coupling, "p": p})
    np.testing.assert_allclose(predict(model, new), expected, atol=1e-4)


def test_its_weights_zero_the_gradient_of_the_published_objective():
    x, y, _ = problem(40, 3)
    gamma, coupling, p = 10.0, 4.0, 0.5
    model = fitted_mlssvr(x, y, {"gamma": gamma, "lambda": coupling, "p": p})
    kernel = torch.as_tensor(textbook.rbf_kernel(x, x, p))
    # Output j has the weights w0 + v_j, and at the optimum w0 is λ/m times the sum of the v_j.
    shared = (model.weight.mean(1) * coupling / (1 + coupling)).requires_grad_()
    own, bias = ((model.weight - shared.detach()[:, None]).requires_grad_(), model.bias.clone().requires_grad_())
    errors = torch.as_tensor(y) - kernel @ (shared[:, None] + own) - bias
    objective = shared @ kernel @ shared + coupling / 3 * (own * (kernel @ own)).sum() + gamma * errors.square().sum()
    assert max(float(part.abs().max()) for part in torch.autograd.grad(objective, [shared, own, bias])) < 1e-8


def test_the_worked_example(measured):
    path = measured.parent / "reference" / "mlssvr_example.json"
    if not path.exists():
        pytest.skip("the worked example is not beside the measured data")
    example = json.loads(path.read_text())
    model = fitted_mlssvr(
        example["X_train"], example["Y_train"], {key: example[key] for key in ("gamma", "lambda", "p")}
    )
    np.testing.assert_allclose(predict(model, np.array(example["X_test"])), example["predictions"], atol=1e-9)


def test_the_low_rank_form_is_close_to_the_exact_one():
    torch.manual_seed(0)
    x, y, new = problem(2500, 2)
    settings = {"gamma": 100, "lambda": 3, "p": 0.1}
    low_rank = fitted_mlssvr(x, y, settings | {"exact_up_to": 1000, "centres": 400})
    assert len(low_rank.centres) == 400
    np.testing.assert_allclose(predict(low_rank, new), predict(fitted_mlssvr(x, y, settings), new), atol=1e-3)


@pytest.mark.parametrize("exact_up_to", [10, 1000])
def test_repeated_samples_with_almost_no_ridge(exact_up_to):
    x, y, _ = problem(30, 2)
    model = fitted_mlssvr(np.tile(x, (5, 1)), np.tile(y, (5, 1)), {"gamma": 1e20, "p": 1, "exact_up_to": exact_up_to})
    np.testing.assert_allclose(predict(model, x), y, atol=1e-3)


def test_ls_svr_solves_each_output_alone():
    x, y, new = problem(50, 2)
    system = np.block([[0, np.ones(50)], [np.ones((50, 1)), textbook.rbf_kernel(x, x, 0.3) + np.eye(50) / 7]])
    solved = np.linalg.solve(system, np.vstack([[0, 0], y]))
    model = fitted(LSSVR, x, y, {"gamma": 7, "p": 0.3})
    np.testing.assert_allclose(predict(model, new), textbook.rbf_kernel(new, x, 0.3) @ solved[1:] + solved[0])


@pytest.mark.parametrize(("exact_up_to", "tolerance"), [(3000, 2e-3), (100, 0.1)])
def test_svr_is_scikit_learns(exact_up_to, tolerance):
    torch.manual_seed(0)
    x, y, new = problem(400, 2)
    y -= 5
    expected = np.stack([svm.SVR(C=3, gamma=0.2, epsilon=0.05).fit(x, column).predict(new) for column in y.T], axis=1)
    model = fitted(SVR, x, y, {"gamma": 3, "p": 0.2, "epsilon": 0.05, "exact_up_to": exact_up_to, "centres": 200})
    np.testing.assert_allclose(predict(model, new), expected, atol=tolerance)


def test_rbf_units_sit_on_the_clusters_and_their_weights_are_least_squares():
    torch.manual_seed(0)
    x, y, new = problem(300, 2)
    model = fitted(RBF, x, y, {"centres": 20, "spread": 1, "ridge": 1e-9})
    centres, p = model.centres.numpy(), 0.5 / x.var(0).sum()
    nearest = textbook.rbf_kernel(x, centres, p).argmax(1)
    assert np.median([np.abs(x[nearest == i].mean(0) - centres[i]).max() for i in range(20)]) < 0.02
    design, at_new = (np.c_[textbook.rbf_kernel(rows, centres, p), np.ones(len(rows))] for rows in (x, new))
    np.testing.assert_allclose(predict(model, new), at_new @ np.linalg.lstsq(design, y)[0], atol=1e-4)


@pytest.mark.parametrize("exact_up_to", [100, 3000])
def test_training_on_distance_shrugs_off_outliers(exact_up_to):
    x, y, _ = problem(600, 2)
    spoilt = y + 8 * (np.arange(600) % 10 == 0)[:, None]
    errors = {}
    for loss in "squared", "distance":
        torch.manual_seed(0)
        settings = {"p": 0.2, "gamma": 3, "loss": loss, "exact_up_to": exact_up_to, "centres": 100}
        errors[loss] = np.abs(predict(fitted(LSSVR, x, spoilt - 5, settings), x).numpy() + 5 - y).mean()
    assert errors["distance"] < errors["squared"] / 5
