"""Whether Markov chains have mixed: R-hat and the effective sample size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnbook.types import Floats


def mixing(draws: Sequence[Floats], chains: int) -> pd.Series:
    """Return the largest R-hat and the least effective sample size, of chains that took turns.

    Splitting each chain in two shows a drift, and ranks keep heavy tails from hiding anything.
    """
    from scipy.stats import rankdata

    traces = np.reshape(draws, (len(draws) // chains, chains, -1)).swapaxes(0, 1)
    n = traces.shape[1] // 2
    halves = np.concatenate([traces[:, :n], traces[:, -n:]])[..., np.ptp(traces, (0, 1)) > 0]
    total = len(halves) * n
    ranks = rankdata(halves.reshape(total, -1), axis=0).reshape(halves.shape)
    spectrum = np.fft.rfft(ranks - ranks.mean(axis=1, keepdims=True), 2 * n, axis=1)
    autocovariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :n].mean(axis=0) / (n - 1)
    within = np.maximum(autocovariance[0], 1e-9)
    variance = within * (n - 1) / n + ranks.mean(axis=1).var(axis=0, ddof=1)
    autocorrelation = 1 - (within - autocovariance) / variance
    # Geyer's rule: add up pairs of lags until one is negative, since the rest is noise.
    pairs = autocorrelation[: n - 1 : 2] + autocorrelation[1::2]
    time = 2 * np.minimum.accumulate(pairs.clip(0), axis=0).sum(axis=0) - 1
    r_hat, size = np.sqrt(variance / within).max(initial=1), total / time.max(initial=1)
    return pd.Series({"r_hat": r_hat, "effective_sample_size": size})
