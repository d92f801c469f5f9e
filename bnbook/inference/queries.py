"""Questions about one case."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bnbook.cpds import Input
from bnbook.errors import listing
from bnbook.frames import Evidence, read_evidence
from bnbook.inference.batches import Batch, check_possible
from bnbook.inference.layout import Layout, layout_of
from bnbook.network import Network
from bnbook.types import Floats, State
from bnbook.variables import Data


def query(net: Network, targets: str | Sequence[str], evidence: Evidence = None) -> Any:
    """Return the exact distribution of some nodes, given evidence on others.

    Parameters
    ----------
    targets
        A node's name, or a list of names for their joint distribution.
    evidence
        {node: value}. A state is given by its label, never by its position.

    Returns
    -------
    For discrete targets, a Series of probabilities by state. For continuous ones, a `Mixture`,
    with `mean()`, `var()` and `std()`. If they are linear-Gaussian it is a `NormalMixture`, which
    adds `cov()`, `pdf(x)` and `cdf(x)`.

    Examples
    --------
    >>> import bnbook as bn
    >>> bn.query(bn.datasets.asia(), "lung", {"smoke": "yes", "xray": "yes"}).round(3)
    lung
    yes    0.646
    no     0.354
    Name: probability, dtype: float64
    """
    layout, data = layout_of(net), read_evidence(net, evidence)
    return answer(layout, data, targets_of(net, targets))


def answer(layout: Layout, data: Data, names: tuple[str, ...]) -> Any:
    """Answer a query whose targets and evidence have been read."""
    if all(layout.cpds[name].states is not None for name in names):
        probs = normalised(Batch(layout, data, names).log_joint(), data, layout)
        return layout.labelled(probs[0], names)
    if len(names) > 1 and not all(name in layout.gaussians for name in names):
        raise ValueError(
            f"Ask about {listing(names)} one at a time. There is a joint answer only for discrete "
            "nodes, or only for linear-Gaussian ones."
        )
    jointly = [name for name in names if name in layout.gaussians]
    factor, posterior = Batch(layout, data, (), names, jointly).posteriors().scored()[names[0]]
    return factor.distribution([layout.cpds[name].family.node for name in names], posterior)


def marginals(net: Network, evidence: Evidence = None) -> dict[str, Any]:
    """Return the distribution of every unobserved node, for about the cost of two queries.

    >>> import bnbook as bn
    >>> beliefs = bn.marginals(bn.datasets.asia(), {"asia": "yes", "dysp": "yes"})
    >>> [round(float(beliefs[disease]["yes"]), 3) for disease in ["tub", "lung", "bronc"]]
    [0.088, 0.1, 0.811]
    """
    layout, data = layout_of(net), read_evidence(net, evidence)
    names = [name for name in _modelled(net) if not data.complete_in(net.variable(name))]
    found = Batch(layout, data, wanted=names).posteriors(tables=False)
    scored, answers = found.scored(), {}
    for variable in map(net.variable, names):
        name = variable.name
        answers[name] = (
            layout.labelled(found.marginals[0, layout.numbers[name], : variable.size], (name,))
            if variable.discrete
            else scored[name][0].distribution([variable], scored[name][1])
        )
    return answers


def most_probable(net: Network, evidence: Evidence = None) -> dict[str, State]:
    """Return the states of all unobserved discrete nodes that are most probable together.

    They can differ from the most probable state of each node on its own. Unobserved numbers are
    integrated out.

    >>> import bnbook as bn
    >>> best = bn.most_probable(bn.datasets.asia(), {"xray": "yes", "dysp": "yes"})
    >>> [node for node, state in best.items() if state == "yes"]
    ['smoke', 'lung', 'bronc', 'either']
    """
    layout, data = layout_of(net), read_evidence(net, evidence)
    hidden = {
        n: states for n in _modelled(net) if (states := net[n].states) and n not in data.values
    }
    codes = Batch(layout, data, wanted=list(hidden)).best_states()
    return {name: states[codes[layout.numbers[name]]] for name, states in hidden.items()}


def _modelled(net: Network) -> list[str]:
    return [name for name in net if not isinstance(net[name], Input)]


def targets_of(net: Network, targets: str | Sequence[str]) -> tuple[str, ...]:
    """Check that the targets are distinct nodes that have a distribution."""
    names = net.known(targets)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"Name each target once, and at least one, unlike {list(names)}.")
    if inputs := [name for name in names if isinstance(net[name], Input)]:
        raise ValueError(f"{listing(inputs)} is an input, so it has no distribution.")
    return names


def discrete_targets(net: Network, targets: str | Sequence[str]) -> tuple[str, ...]:
    """Check also that they are discrete."""
    names = targets_of(net, targets)
    if continuous := [name for name in names if net[name].states is None]:
        raise ValueError(f"{listing(continuous)} is continuous. Use bn.query or bn.predict_mean.")
    return names


def normalised(log_joint: Floats, data: Data, layout: Layout | None = None) -> Floats:
    """Turn each row of log p(targets, evidence) into p(targets | evidence)."""
    largest = log_joint.max(axis=1, keepdims=True)
    check_possible(largest[:, 0], data, layout)
    probs: Floats = np.exp(log_joint - largest)
    probs /= probs.sum(axis=1, keepdims=True)
    return probs
