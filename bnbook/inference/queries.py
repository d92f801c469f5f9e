"""Queries on one case."""

import math
from collections.abc import Sequence
from typing import Any

from bnbook import graph
from bnbook.cpds import Input, LinearGaussian
from bnbook.dynamic.record import By, is_dynamic
from bnbook.errors import MAX_CELLS, listing
from bnbook.frames.evidence import Evidence
from bnbook.inference.answers import labelled
from bnbook.inference.batches import BATCH_CELLS, Batch
from bnbook.inference.chain_queries import most_probable_path
from bnbook.inference.exact import conditional
from bnbook.inference.explanations import best_states
from bnbook.inference.findings import posed
from bnbook.inference.imputation import impute
from bnbook.inference.layout import check_ready, layout_of
from bnbook.network import Network
from bnbook.types import Seed
from bnbook.variables import Data


def query(
    net: Network,
    targets: str | Sequence[str],
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    draws: int | None = None,
    seed: Seed = 0,
) -> Any:
    """Return the exact posterior distribution of some nodes, given evidence on others.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    targets
        A node's name, or a list of names for their joint distribution.
    evidence
        {node: value}. A state is given by its label, never by its position. A set of states
        says that the node is in one of them, and a `Likelihood` weighs them.
    do
        {node: value} for nodes that are set by intervention. The edges into them are cut, so they
        say nothing about their parents. The evidence is what is seen after the intervention.
    draws, seed
        How many times to draw each missing number that cannot be integrated out, such as one above
        a `Softmax`, a `Tree` or a `Poisson`, and how. The answer is then an estimate. It has an
        `effective_sample_size`, which a Series keeps in its `attrs`.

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
    names = targets_of(net, targets)
    net, data = posed(net, evidence, do)
    imputed = impute(net, data, names, draws, seed)
    return imputed.reported(_joint(net, imputed.weighted, names))


def _joint(net: Network, data: Data, names: Sequence[str]) -> Any:
    if all(net[name].states for name in names):
        return labelled(net, data.row_weights @ conditional(net, data, names), names)
    if len(names) > 1 and not all(isinstance(net[name], LinearGaussian) for name in names):
        raise ValueError(
            f"Ask about {listing(names)} one at a time. There is a joint answer only for discrete "
            "nodes, or only for linear-Gaussian ones."
        )
    return Batch(net, data, wanted=names, jointly=True).distribution(names)


def marginals(
    net: Network,
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    draws: int | None = None,
    seed: Seed = 0,
) -> dict[str, Any]:
    """Return the posterior marginal of every unobserved node, for about the cost of two queries.

    The arguments are those of `query`. A node with uncertain evidence counts as unobserved.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    evidence
        {node: value} for the observed nodes, as in `bnbook.query`.
    do
        {node: value} for nodes that are set by intervention, as in `bnbook.query`.
    draws
        As in `query`, for missing values that cannot be integrated out.
    seed
        An integer or a NumPy generator, which makes the random draws repeatable.

    Examples
    --------
    >>> import bnbook as bn
    >>> beliefs = bn.marginals(bn.datasets.asia(), {"asia": "yes", "dysp": "yes"})
    >>> [round(float(beliefs[disease]["yes"]), 3) for disease in ["tub", "lung", "bronc"]]
    [0.088, 0.1, 0.811]
    """
    model, data = posed(net, evidence, do)
    names = unobserved(model, data)
    imputed = impute(model, data, names, draws, seed)
    answers = posteriors(model, imputed.weighted, names)
    return {name: imputed.reported(own) for name, own in answers.items()}


def posteriors(net: Network, data: Data, names: Sequence[str]) -> dict[str, Any]:
    """Return each named node's distribution, given a single row or weighted copies of one."""
    parents = layout_of(net).parents
    inner = {parent for name in graph.with_ancestors(parents, names) for parent in parents[name]}

    def passes(leaves: list[str]) -> list[Batch]:
        """Cover some leaves' ancestors by one junction tree, or by several if that is cheaper."""
        above = graph.with_ancestors(parents, [*data.values, *leaves])
        whole = Batch(net, data, wanted=[name for name in names if name in above])
        # Each of several trees would have to cover the evidence's ancestors again.
        if _cost([whole]) > 4 * BATCH_CELLS and _cost([whole]) > 2 * _cost([Batch(net, data)]):
            half = len(leaves) // 2
            if half:
                return min([whole], passes(leaves[:half]) + passes(leaves[half:]), key=_cost)
            whole.check_size()
        return [whole]

    answers = dict.fromkeys(names)
    pending = passes([name for name in names if name not in inner])
    while pending:  # a batch's tables are freed as soon as it has answered
        batch = pending.pop()
        if not batch.wanted:
            batch.possible()
        answers |= {name: batch.distribution([name]) for name in batch.wanted}
    return answers


def _cost(batches: Sequence[Batch]) -> float:
    return sum(each.row_cells if each.row_cells <= MAX_CELLS else math.inf for each in batches)


def most_probable(
    net: Network,
    evidence: Any = None,
    *,
    targets: str | Sequence[str] | None = None,
    do: Evidence = None,
    by: By = None,
) -> Any:
    """Return the states of some discrete nodes that are most probable together.

    They can differ from the most probable state of each node on its own. Unobserved numbers are
    integrated out.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    evidence, do
        As for `query`.
    targets
        By default every unobserved discrete node, which gives the most probable explanation.
        With only some, the others are summed out, which is called marginal MAP.
    by
        For a `DynamicNetwork`, the evidence is rows, and `by` is as in `filtered`. The result is
        a DataFrame with the best path of the missing states, and of the numbers that link steps.

    Examples
    --------
    >>> import bnbook as bn
    >>> best = bn.most_probable(bn.datasets.asia(), {"xray": "yes", "dysp": "yes"})
    >>> [node for node, state in best.items() if state == "yes"]
    ['smoke', 'lung', 'bronc', 'either']
    >>> bn.most_probable(bn.datasets.asia(), {"xray": "yes"}, targets=["tub", "lung"])
    {'tub': 'no', 'lung': 'yes'}
    """
    if is_dynamic(net, by, targets=targets, do=do):
        return most_probable_path(net, evidence, by)
    model, data = posed(net, evidence, do)
    free = [name for name in unobserved(model, data) if net[name].states]
    names = free if targets is None else discrete_targets(net, targets)
    asked = set(names)
    codes = {**data.values, **best_states(model, data, [name for name in free if name in asked])}
    return {name: [*net.variable(name).codes][codes[name][0]] for name in names}


def unobserved(net: Network, data: Data) -> list[str]:
    """List the nodes that have a distribution, and that some row does not wholly observe."""
    modelled = [name for name in net if not isinstance(net[name], Input)]
    return [name for name in modelled if not data.complete_in(net.variable(name))]


def targets_of(net: Network, targets: str | Sequence[str]) -> tuple[str, ...]:
    """Check that the targets are distinct nodes that have a distribution."""
    check_ready(net)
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
