"""Variable elimination, and the passes back through its steps."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnbook.inference.factors import Factor, divide, entries, multiply, onto, probabilities, sum_out
from bnbook.types import Floats, Ints


class Step(NamedTuple):
    """The elimination of one variable, which comes first in the scope of the product."""

    product: Any
    message: Any


def eliminate(
    factors: Iterable[Any],
    order: Sequence[str],
    targets: tuple[str, ...] = (),
    remove: Callable[[Any], Any] = sum_out,
    multiply: Callable[[Any, tuple[str, ...]], Any] = multiply,
) -> tuple[Any, list[Step]]:
    """Remove variables in the given order. Return the factor left on the targets, and the steps.

    With `remove=max_out` this is max-product. Gaussian factors bring their own `multiply` too.
    """
    # turn(node) looks up a node's place in the order. The targets come last, and never go.
    turn = {node: i for i, node in enumerate([*order, *targets])}.__getitem__
    # To save searching, each factor waits in the bucket of the first of its variables to go.
    buckets = defaultdict(list)

    def put(factor: Any) -> None:
        first = min(factor.scope, key=turn) if factor.scope else None
        buckets[first].append(factor)

    for factor in factors:
        put(factor)
    steps = []
    for node in order:
        inside = buckets.pop(node)
        scope = {name for factor in inside for name in factor.scope}
        product = multiply(inside, tuple(sorted(scope, key=turn)))
        message = remove(product)
        put(message)
        steps.append(Step(product, message))
    remaining = [factor for bucket in buckets.values() for factor in bucket]
    return multiply(remaining, targets), steps


def pass_back(steps: list[Step]) -> dict[str, Factor]:
    """Send outwards by belief update, β ← β μ_new / μ_old, and return each p(clique | e).

    The steps of an elimination are the cliques of a junction tree, and it has made the inward
    pass: a step's product is its clique's belief β, and its message is the μ_old on its separator.
    A clique goes by the name of the node that it summed out. Scopes are in order of elimination.
    """
    posteriors: dict[str, Factor] = {}
    while steps:
        beta, mu_old = steps.pop()  # last first, which is outwards
        node, separator = beta.scope[0], mu_old.scope

        # β / μ_old is p(node | separator, e). It sums to one, so we no longer need logarithms.
        posterior = probabilities(divide(beta.table, mu_old.table))

        # The last clique of a tree has no separator, so it is done. Any other sent its message
        # to the clique that summed out the separator's first node, which is done by now.
        if separator:
            neighbour = posteriors[separator[0]]
            mu_new = onto(neighbour, separator)  # p(separator | e)
            posterior = posterior * mu_new

        posteriors[node] = Factor(beta.scope, posterior)
    return posteriors


def trace_back(
    steps: Sequence[Step], choose: Callable[[Floats], Ints] = lambda scores: scores.argmax(axis=0)
) -> dict[str, Ints]:
    """Choose each variable's state in each row, last first, from its scores (states, rows)."""
    states: dict[str, Ints] = {}
    for product, _ in reversed(steps):
        states[product.scope[0]] = choose(entries(product, states))
    return states


def gumbel_max(scores: Floats, n: int, rng: np.random.Generator) -> Ints:
    """Draw a state for each of n rows, with probability in proportion to exp(score)."""
    return np.asarray((scores + rng.gumbel(size=(len(scores), n))).argmax(axis=0))
