"""A node's posterior, drawn inside the node."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from bnbook.frames.evidence import Evidence
from bnbook.inference.findings import split_evidence
from bnbook.inference.queries import marginals
from bnbook.network import Network
from bnbook.plots.labels import label_size, label_svg, plain
from bnbook.plots.words import worded

ROW_HEIGHT, PADDING, TEXT_SIZE, MOST_ROWS = 18, 4, 13, 8
BAR_BLUE = "#8ccbf0"  # pale enough to write on


class Row(NamedTuple):
    """A state and its probability, or a column and its value."""

    name: str
    value: str
    share: float = 0.0


class Bars(NamedTuple):
    """A label that has rows under its title. Each bar lies behind its text, to save width."""

    title: Hashable
    rows: tuple[Row, ...]

    def __str__(self) -> str:
        return str(self.title)

    def size(self) -> tuple[int, int]:
        """Return the width and height. A probability has room for any value, so nothing moves."""
        width, height = label_size(self.title)
        texts = [f"{worded(r.name)} {'>99.9%' if '%' in r.value else r.value}" for r in self.rows]
        width = max([width + 4, 72, *(label_size(text)[0] for text in texts)])
        return round(width + 2 * PADDING), round(height + ROW_HEIGHT * len(texts) + 3 * PADDING)

    def svg(self, centre: complex) -> str:
        """Draw the title and the rows around a point."""
        (width, height), heading = self.size(), label_size(self.title)[1] + 2 * PADDING
        top, full = centre.imag - height / 2, width - 2 * PADDING
        parts = [label_svg(self.title, complex(centre.real, top + heading / 2))]
        for i, (name, value, share) in enumerate(self.rows):
            corner = f"{centre.real - full / 2:.1f} {top + heading + i * ROW_HEIGHT:.1f}"
            parts.append(
                f'<g data-kind="bar" transform="translate({corner})" font-size="{TEXT_SIZE}">'
                f'<rect width="{full}" height="{ROW_HEIGHT - 2}" fill="#f0f0f0"/>'
                f'<rect width="{full * share:.1f}" height="{ROW_HEIGHT - 2}" fill="{BAR_BLUE}"/>'
                f'<text x="2" y="13" text-anchor="start">{plain(worded(name))}</text>'
                f'<text x="{full - 2}" y="13" text-anchor="end">{plain(value)}</text></g>'
            )
        return "\n".join(parts)


def posterior_bars(
    net: Network, evidence: Evidence, labels: Mapping[str, Hashable], draws: int | None = None
) -> dict[str, Bars]:
    """Label each node with its posterior, or with what was observed."""
    posteriors = marginals(net, evidence, draws=draws)
    seen = split_evidence(net, evidence)[0].seen
    bars = {}
    for name in net:
        variable, rows = net.variable(name), list[Row]()
        if variable.discrete and (name in posteriors or name in seen):
            probs = (
                posteriors[name] if name in posteriors else np.arange(variable.size) == seen[name]
            )
            # The last digits vary by machine, and must not decide which way a half is rounded.
            pairs = zip(variable.codes, (float(f"{p:.13g}") for p in probs), strict=True)
            rows = [Row(str(state), _percent(p), p) for state, p in pairs]
        elif name in posteriors:
            answer = posteriors[name]
            moments = zip(
                answer.columns, np.ravel(answer.mean()), np.ravel(answer.std()), strict=True
            )
            rows = [Row("" if c == name else c, _spread(mean, sd)) for c, mean, sd in moments]
        elif name in seen:
            values = zip(variable.columns, seen[name][0], strict=True)
            rows = [Row("" if c == name else c, f"{value:.6g}") for c, value in values]
        bars[name] = Bars(labels.get(name, name), _shortened(rows))
    return bars


def _percent(p: float) -> str:
    """Round a probability, but never to impossible or to certain."""
    text = f"{p:.1%}"
    if p < 1e-300 or p > 1 - 1e-12:
        return f"{p:.0%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)


def _spread(mean: float, sd: float) -> str:
    """Give both numbers to the place of the deviation's third digit."""
    places = 2 - int(np.floor(np.log10(sd))) if 0 < sd < np.inf else 6
    return f"{round(mean, places) + 0:.12g} ± {sd:.3g}"


def _shortened(rows: list[Row]) -> tuple[Row, ...]:
    """Keep the most probable of many rows in their order, and pool the rest."""
    if len(rows) <= MOST_ROWS:
        return tuple(rows)
    kept = sorted(sorted(range(len(rows)), key=lambda i: -rows[i].share)[: MOST_ROWS - 1])
    rest = sum(row.share for i, row in enumerate(rows) if i not in kept)
    value = _percent(rest) if "%" in rows[0].value else ""
    return (*(rows[i] for i in kept), Row(f"{len(rows) - len(kept)} more", value, rest))
