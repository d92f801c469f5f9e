"""Choosing among EM's starting points, without running each to the end."""

from collections.abc import Sequence
from dataclasses import replace

from bnbook.chunks import progress
from bnbook.learning.em import Effort, Run, Steps, em
from bnbook.learning.extrapolation import extrapolating
from bnbook.learning.updates import degenerate
from bnbook.network import Network

# Every start gets some plain rounds: enough to rank it or, if it is alone, to finish an easy fit.
# Only the best few go on, and they extrapolate.
TRIAL_ROUNDS, LONE_ROUNDS = 20, 2
FINALISTS = 3
# A sample of the rows cannot tell apart fits that differ by less than this for each row.
SAMPLE_TOL = 1e-3


def best_run(
    starts: Sequence[Network],
    steps: Steps,
    effort: Effort,
    sample: Steps | None = None,
    sample_tol: float = SAMPLE_TOL,
) -> Run:
    """Run EM from the most promising start, which is chosen on a `sample` of the rows if given."""
    if sample and len(starts) > 1:
        rough = replace(effort, tol=max(effort.tol, sample_tol), each_row=False)
        starts = [best_run(starts, sample, rough).net]

    rounds = TRIAL_ROUNDS if len(starts) > 1 else LONE_ROUNDS
    trial = replace(effort, max_iter=min(rounds, effort.max_iter))
    runs = [em(net, steps, trial) for net in progress(starts, "EM starts")]
    finalists = sorted(runs, key=_merit, reverse=True)[:FINALISTS]
    quick = extrapolating(steps) if effort.tol else steps
    rest = replace(effort, max_iter=effort.max_iter - trial.max_iter)
    return max((_resumed(run, quick, rest) for run in finalists), key=_merit)


def _merit(run: Run) -> tuple[bool, float]:
    """A collapsed Gaussian has a huge likelihood, but any other fit is better."""
    return not degenerate(run.net), run.trace[-1]


def _resumed(run: Run, steps: Steps, effort: Effort) -> Run:
    if run.converged or not effort.max_iter:
        return run
    more = em(run.net, steps, effort)
    return more._replace(trace=run.trace + more.trace[1:])
