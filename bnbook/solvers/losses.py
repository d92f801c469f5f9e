"""Negative log-likelihoods as functions of the linear predictor η, of shape (outputs, rows)."""

from abc import ABC, abstractmethod

import numpy as np

from bnbook.arrays import log_normalised
from bnbook.types import Array, Floats


class Loss(ABC):
    """A convex loss on each row, with its first two derivatives in η."""

    outputs = 1

    @abstractmethod
    def at(self, eta: Floats, y: Array) -> tuple[Floats, Floats]:
        """Return each row's loss, and its derivative: the expected value less the observed."""

    @abstractmethod
    def curvature(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return the mean and variance of each output. The Hessian in η is their covariance."""

    @abstractmethod
    def margins(self, change: Floats, y: Array) -> Floats:
        """Return linear functions of a change in η: if none is negative, no loss ever rises."""

    @abstractmethod
    def intercept(self, y: Array, weights: Floats) -> Floats:
        """Return the best η that is the same in every row."""

    def constant(self, y: Array, weights: Floats) -> float:
        """Return what to add to the total loss to keep it positive, so that it can be a scale."""
        return 0.0


def log_softmax(eta: Floats) -> Floats:
    """Turn scores into log-probabilities. A single output is the log-odds of the second state."""
    if len(eta) > 1:
        return log_normalised(eta, axis=0)
    logs = np.multiply(eta, [[-1.0], [1.0]])
    np.minimum(logs, 0, out=logs)
    smaller = logs[0] + logs[1]  # -|η|
    logs -= np.log1p(np.exp(smaller, out=smaller), out=smaller)
    return logs


class Logistic(Loss):
    """-log p(y) for two states, where η is the log-odds of the second."""

    def at(self, eta: Floats, y: Array) -> tuple[Floats, Floats]:
        """Work from the log-odds of being wrong, so that a small error keeps its digits."""
        sign = 1.0 - 2.0 * y
        wrong = eta[0] * sign
        loss = np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong)))
        return loss, (sign * np.exp(wrong - loss))[None]

    def curvature(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return p and p (1 - p)."""
        q, p = np.exp(log_softmax(eta))[:, None]
        return p, p * q

    def margins(self, change: Floats, y: Array) -> Floats:
        """The odds of the observed state must not fall."""
        return np.asarray(change * (2.0 * y - 1.0))

    def intercept(self, y: Array, weights: Floats) -> Floats:
        """Return the observed log-odds."""
        return np.diff(np.log(np.bincount(y, weights, 2)))


class Multinomial(Loss):
    """-log p(y) for several states, each with a score of its own."""

    def __init__(self, states: int) -> None:
        self.outputs = states

    def at(self, eta: Floats, y: Array) -> tuple[Floats, Floats]:
        """Write p - 1 as minus the sum of the other probabilities, which keeps its digits."""
        observed = y.astype(np.intp) * len(y) + np.arange(len(y))
        shifted = eta - eta.max(axis=0)
        errors = np.exp(shifted)
        total = errors.sum(axis=0)
        errors.put(observed, 0)
        errors.put(observed, -errors.sum(axis=0))
        errors /= total
        return np.log(total) - shifted.take(observed), errors

    def curvature(self, eta: Floats) -> tuple[Floats, Floats]:
        """Return p and p (1 - p)."""
        p = np.exp(log_softmax(eta))
        return p, p * ((1 - np.eye(self.outputs)) @ p)

    def margins(self, change: Floats, y: Array) -> Floats:
        """No state may gain on the observed one."""
        return np.asarray(change[y, np.arange(len(y))] - change)

    def intercept(self, y: Array, weights: Floats) -> Floats:
        """Return the logarithm of each state's weight."""
        return np.asarray(np.log(np.bincount(y, weights, self.outputs)))


class PoissonLoss(Loss):
    """exp(η) - y η, where η is the logarithm of the rate."""

    def at(self, eta: Floats, y: Array) -> tuple[Floats, Floats]:
        """The derivative is the rate less the count."""
        rate = np.exp(eta)
        return rate[0] - y * eta[0], rate - y

    def curvature(self, eta: Floats) -> tuple[Floats, Floats]:
        """Both are the rate."""
        rate = np.exp(eta)
        return rate, rate

    def margins(self, change: Floats, y: Array) -> Floats:
        """No rate may rise, and only the rate of a zero count may fall."""
        return np.concatenate([-change, change * (y > 0)])

    def intercept(self, y: Array, weights: Floats) -> Floats:
        """Return the logarithm of the mean count."""
        return np.log([np.einsum("i,i", weights, y) / weights.sum()])

    def constant(self, y: Array, weights: Floats) -> float:
        """With y log y added, a row's loss is at least y."""
        return float((weights * y * np.log(y + (y == 0))).sum())
