"""What the user should know about a fit."""

from collections.abc import Iterator, Mapping

from bnbook.cpds import CPD, LinearGaussian
from bnbook.learning.em import Run
from bnbook.learning.updates import degenerate, pooled
from bnbook.priors import BDeu, Prior, WeightPrior

ADDITIVE = "With additive=True, a Gaussian's discrete parents shift one line, and need few rows."


def problems(run: Run, priors: Mapping[str, Prior], tol: float) -> Iterator[str]:
    """Describe parent states with no data, collapsed Gaussians, and EM that has not converged."""
    net, unseen, remedies = run.net, [], set()
    for (name, *_), total in pooled(net, run.statistics).items():
        # A prior on weights says nothing about an intercept or a variance.
        covered = name in priors and not isinstance(priors[name], WeightPrior)
        if not covered and (cells := net[name].unseen(total)):
            more = f" (and {len(cells) - 1:,} more)" if len(cells) > 1 else ""
            unseen.append(net[name].family.describe(cells[0]) + more)
            remedies.add(_remedy(net[name], priors))
    if unseen:
        yield (
            f"There is no data for {_first_few(unseen)}. The estimate there is only a default: "
            "uniform for a table, and otherwise taken from other rows. "
        ) + " ".join(sorted(remedies))
    if places := degenerate(net):
        thin = any(_has_many_cells(cpd := net[name]) and cpd.degenerate() for name in net)  # type: ignore[attr-defined]
        yield (
            f"The rows leave no variance in {_first_few(places)}, so the likelihood has no maximum "
            'and the variance is a tiny floor. Consider extra_variance, or noise="tied".'
            + (f" {ADDITIVE}" if thin else "")
        )
    if tol and not run.converged:
        yield f"EM has not converged after {len(run.trace) - 1} rounds. Raise max_iter."


def _remedy(cpd: CPD, priors: Mapping[str, Prior]) -> str:
    if isinstance(BDeu(), cpd.prior_types):
        example = "" if priors else ", such as prior=bn.BDeu(5)"
        return f"Consider giving those tables a prior{example}."
    return ADDITIVE if _has_many_cells(cpd) else "Consider merging or dropping rare states."


def _has_many_cells(cpd: CPD) -> bool:
    several = isinstance(cpd, LinearGaussian) and len(cpd.family.parent_shape) > 1
    return several and not cpd.arguments["additive"]


def _first_few(places: list[str]) -> str:
    return "; ".join(places[:8]) + (f"; and {len(places) - 8} more" if len(places) > 8 else "")
