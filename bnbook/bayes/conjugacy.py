"""Joining each kind of CPD to its conjugate family."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bnbook.cpds import CPD, Input, LinearGaussian, NoisyOR, Poisson, Table, Uniform
from bnbook.cpds.predictor import LinearPredictor
from bnbook.network import Network
from bnbook.priors import (
    Dirichlet,
    Gamma,
    LaplacePrior,
    NormalInverseGamma,
    NormalPrior,
    Pareto,
    Prior,
    WeightPrior,
)
from bnbook.priors.normal import has_free_line
from bnbook.priors.shapes import Line
from bnbook.statistics import Statistic
from bnbook.types import frozen

PROPER = "Give it a proper prior, such as prior=[bn.BDeu(5), bn.weak_prior(net, rows)]."
SAMPLE = "To sample the posterior, give bn.posterior a number of draws=, such as 2000."
KINDS = (
    "There is one for a table, a noisy-OR, a uniform, a softmax, a Poisson, and a linear-Gaussian "
    "with free weights and intercept, and no extra_variance. For a point estimate, use bn.fit."
)
# The improper priors that have no units: 1 / √λ for a rate, and 1 / θ for a bound.
RATE_PRIOR = Gamma(1, 1).replace(shape=0.5, rate=0)
BOUND_PRIOR = Pareto(1, 1).replace(shape=0, scale=0)


def has_family(cpd: CPD) -> bool:
    """Tell whether a CPD has a conjugate family."""
    if isinstance(cpd, LinearGaussian):
        return has_free_line(cpd)
    return cpd.free_rates if isinstance(cpd, Poisson) else isinstance(cpd, Table | Uniform)


def is_conjugate(cpd: CPD, prior: Prior | None) -> bool:
    """Tell whether a CPD's posterior, given complete rows, is in its conjugate family."""
    return has_family(cpd) and not (isinstance(cpd, Poisson) and isinstance(prior, WeightPrior))


def check_posterior(net: Network, priors: Mapping[str, Prior], exact: bool) -> None:
    """Refuse a node whose posterior cannot be drawn from or, if `exact`, has no closed form."""
    for name in (name for name in net if not isinstance(net[name], Input)):
        cpd, prior = net[name], priors.get(name)
        what = f"the {type(cpd).__name__} at {name!r}"
        if prior is None and isinstance(cpd, Table | NoisyOR):
            example = "bn.BDeu(5)" if isinstance(cpd, Table) else "bn.K2()"
            raise ValueError(f"There is no prior for {what}. Add one, such as {example}.")
        if isinstance(cpd, LinearGaussian) and isinstance(prior, LaplacePrior):
            raise ValueError(f"{prior!r} gives no posterior for {what}. Use bn.GaussianPrior.")
        if isinstance(prior, Gamma) and not has_family(cpd):
            raise ValueError(f"A Gamma prior is for rates, so give {what} bn.GaussianPrior.")
        known = isinstance(cpd, LinearGaussian) and not cpd.n_parameters
        if not (isinstance(cpd, LinearPredictor | NoisyOR) or has_family(cpd) or known):
            raise ValueError(f"There is no exact posterior for {what}, nor a sampled one. {KINDS}")
        if exact and not has_family(cpd):
            raise ValueError(f"There is no exact posterior for {what}. {SAMPLE} Or use bn.fit.")
        if exact and isinstance(prior, WeightPrior):
            remedy = "Use bn.Gamma." if isinstance(cpd, Poisson) else "Use bn.NormalInverseGamma."
            raise ValueError(f"{prior!r} gives no exact posterior for {what}. {remedy} {SAMPLE}")


def node_prior(cpd: CPD, prior: Any) -> Any:
    """Lay a prior out over a node's cells. With none, take the improper one that has no units."""
    if isinstance(cpd, Table):
        return Dirichlet(prior.pseudo_counts(cpd.family))
    if isinstance(cpd, LinearGaussian):
        if isinstance(prior, NormalPrior):
            return prior.for_node(cpd)
        return NormalInverseGamma().for_node(cpd).flat(prior.strength if prior else 0)
    if prior is None:
        return RATE_PRIOR if isinstance(cpd, Poisson) else BOUND_PRIOR
    return prior.for_cells(cpd.family)


def node_posterior(cpd: CPD, prior: Prior | None, seen: Statistic | None) -> Any:
    """Update a node's prior, or refuse a posterior that too few rows leave improper."""
    before = node_prior(cpd, prior)
    if prior and not isinstance(prior, WeightPrior):
        return before if seen is None else before.update(seen)
    with suppress(ValueError):  # a Gamma or a Pareto is still improper, or features are collinear
        if seen and getattr(after := before.update(seen), "proper", True):
            return after
    raise ValueError(
        f"{cpd.family.describe()} has no prior, and for some state of its parents the rows are too "
        f"few, or too alike, to do without one. {PROPER}"
    )


def with_values(cpd: CPD, values: Any) -> CPD:
    """Return a CPD with other parameters: by name, or as its conjugate family returns them."""
    if isinstance(values, Line):
        values = values._asdict()
    elif not isinstance(values, dict):
        values = {cpd.parameter_names[0]: values}
    if isinstance(cpd, Poisson) and "rate" in values:
        return cpd.with_rate(values["rate"])  # its coefficients must follow
    return cpd.replace(**{name: frozen(value) for name, value in values.items()})
