"""A Gaussian process that is cheap enough to refit after every trial.

The kernel is Matérn 5/2 with a length for each dimension, plus a constant. The priors suit standardised values
over [-1, 1], and draw the lengths towards one another: a few dozen trials cannot tell each on its own.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from seatune.searchers.space import Array

LEAST_NOISE = 1e-8
POOLING = 0.6
"""How much of what all lengths share goes unpenalised."""
TUNING_STEPS = 6
"""Each tuning starts where the last one ended, so a few steps keep up."""


class GaussianProcess:
    def __init__(self, owners: NDArray[np.intp], dimensions: int) -> None:
        """`owners` gives the dimension of each feature."""
        self._owners = owners
        # Logarithms: of each dimension's 1/length², then of the signal's and the noise's variance.
        self._prior = np.array([-np.log(max(dimensions, 1) / 4)] * dimensions + [0.0, -5.0])
        self._spread = np.array([1.0] * dimensions + [1.5, 2.0])
        self._theta = self._prior.copy()

    @property
    def noise(self) -> float:
        return float(np.exp(self._theta[-1]) + LEAST_NOISE)

    def kernel(self, a: Array, b: Array) -> Array:
        weights = np.sqrt(5 * np.exp(self._theta[self._owners]))
        a, b = (a - b[0]) * weights, (b - b[0]) * weights  # centred, since close points would lose their digits
        squared = np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0)
        r = np.sqrt(squared).clip(max=50)
        return np.exp(self._theta[-2] - r) * (1 + r + r * r / 3) + 1

    def tune(self, x: Array, y: Array) -> None:
        """Moves towards the most probable lengths and variances."""
        count, dimensions = len(y), len(self._theta) - 2
        own_features = (x[:, self._owners == axis] for axis in range(dimensions))
        gaps = np.array([scipy.spatial.distance.cdist(part, part, "sqeuclidean").ravel() for part in own_features])

        def cost(theta: Array) -> tuple[float, Array]:
            sharpness, noise = 5 * np.exp(theta[:-2]), np.exp(theta[-1])
            r = np.sqrt(sharpness @ gaps).reshape(count, count).clip(max=50)
            decay = np.exp(theta[-2] - r)
            slope = (1 + r) * decay
            signal = slope + r * r / 3 * decay
            factor = _cholesky(signal + 1, noise + LEAST_NOISE)
            half_determinant = np.log(factor.diagonal()).sum()
            lower = scipy.linalg.lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
            inverse = lower + np.tril(lower, -1).T
            alpha = inverse @ y
            pull = (inverse - np.outer(alpha, alpha)) / 2
            gradient = [*-sharpness / 6 * (gaps @ (pull * slope).ravel()), np.vdot(pull, signal), noise * pull.trace()]
            z = _pooled((theta - self._prior) / self._spread)
            return y @ alpha / 2 + half_determinant + z @ z / 2, gradient + _pooled(z) / self._spread

        bounds = [(-18, 30)] * dimensions + [(-9, 9), (-18, 3)]
        limits = {"maxfun": TUNING_STEPS, "maxiter": TUNING_STEPS}
        found = scipy.optimize.minimize(cost, self._theta, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
        self._theta = found.x

    def fit(self, x: Array) -> None:
        factor = _cholesky(self.kernel(x, x), self.noise)
        self._x, self._whiten = x, scipy.linalg.lapack.dtrtri(factor, lower=1)[0]

    def misfit(self, y: Array) -> float:
        """How unlikely these values are at the fitted points, as a negative logarithm less a constant."""
        return float(np.square(self._whiten @ y).sum() / 2)

    def predict(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """Means and variances, given `y` at the fitted points, and rows whose products the covariance has lost."""
        explained = self.kernel(x, self._x) @ self._whiten.T
        variance = np.exp(self._theta[-2]) + 1 - np.square(explained).sum(1)
        return explained @ (self._whiten @ y), variance, explained


def _pooled(z: Array) -> Array:
    return np.concatenate([z[:-2] - POOLING * z[:-2].mean(), z[-2:]])


def _cholesky(matrix: Array, noise: float) -> Array:
    """Adds to the diagonal until rounding no longer hides that the matrix is positive."""
    jitter = 1e-12 * matrix[0, 0]
    while True:
        factor, failed = scipy.linalg.lapack.dpotrf(matrix + (noise + jitter) * np.eye(len(matrix)), lower=1)
        if not failed:
            return factor
        jitter *= 100
