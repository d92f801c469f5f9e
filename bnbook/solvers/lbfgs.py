"""Correcting a guess at the inverse Hessian by the steps taken so far: L-BFGS.

SciPy has it, but only with a fixed first guess, and its threads stall NumPy's.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from bnbook.types import Floats

Solve: TypeAlias = Callable[[Floats], Floats]  # multiplies by an inverse Hessian


def corrected(guess: Solve, history: Iterable[tuple[Floats, Floats]], gradient: Floats) -> Floats:
    """Divide a gradient by the curvature, given past steps and how each changed the gradient."""
    curved = [(step, change, bend) for step, change in history if (bend := step.dot(change)) > 0]
    shares = []
    for step, change, bend in reversed(curved):
        shares.append(step.dot(gradient) / bend)
        gradient = gradient - shares[-1] * change
    vector = guess(gradient)
    for step, change, bend in curved:
        vector += (shares.pop() - change.dot(vector) / bend) * step
    return vector
