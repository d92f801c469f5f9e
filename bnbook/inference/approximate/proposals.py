"""The evidence as samplers need it, and draws that reach states too rare for the network's own."""

from dataclasses import replace

import numpy as np

from bnbook.arrays import log
from bnbook.cpds import DiscreteCPD, Input, LinearGaussian
from bnbook.errors import check_count, check_size, listing
from bnbook.frames.evidence import Evidence
from bnbook.inference.ancestral import row_size
from bnbook.inference.findings import posed
from bnbook.network import Network
from bnbook.types import Array, Floats
from bnbook.variables import Data, has_missing

WIDENING = 4  # of a normal node's standard deviation


def read_whole(net: Network, evidence: Evidence) -> tuple[Network, Data]:
    """Read evidence that gives every input, and each other node wholly or not at all.

    The network that is returned has an extra, observed node for each uncertain finding.
    """
    net, data = posed(net, evidence)
    inputs, seen = [name for name in net if isinstance(net[name], Input)], data.seen
    if partial := [name for name, values in seen.items() if has_missing(values)]:
        raise ValueError(f"{listing(partial)} is partly observed. Give all its columns, or none.")
    if missing := [name for name in inputs if name not in seen]:
        raise ValueError(f"The input {listing(missing)} is missing. Give it as evidence.")
    return net, Data(1, seen)


def repeated(net: Network, data: Data, n: int) -> Data:
    """Stretch one row over n samples, without copying it, if that many samples fit in memory."""
    check_count("n", n, least=1)
    check_size(n * (1 + row_size(net)), f"A table of {n:,} samples", "Make n smaller.")
    return Data(n, {k: np.broadcast_to(v, (n, *v.shape[1:])) for k, v in data.values.items()})


def draw_widely(
    net: Network, given: Data, share: Array, rng: np.random.Generator
) -> tuple[Data, Floats]:
    """Draw the other nodes from a defensive mixture q, and return the rows and log p / q.

    With a probability of its row's `share`, each node comes from a wide distribution
    in place of its CPD: a flat one over its possible states, or a normal one with more spread.
    """
    values = dict(given.values)
    rows = replace(given, values=values)
    log_ratio = np.zeros(given.n)
    for name in (name for name in net if name not in given.values):
        cpd, wide = net[name], rng.random(rows.n) < share
        values[name] = cpd.sample(rows, rng)
        if isinstance(cpd, DiscreteCPD):
            possible = cpd.log_probs(rows) > -np.inf
            values[name][wide] = (possible[wide] * rng.random(possible[wide].shape)).argmax(axis=1)
            log_wide = -np.log(possible.sum(axis=1))
        elif isinstance(cpd, LinearGaussian):
            wider = cpd.replace(variance=np.asarray(cpd.variance) * WIDENING**2)
            values[name][wide] = wider.sample(rows, rng)[wide]
            log_wide = wider.log_prob(rows)
        else:
            continue
        log_ratio -= np.logaddexp(log(1 - share), log(share) + log_wide - cpd.log_prob(rows))
    return rows, log_ratio
