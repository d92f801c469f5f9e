"""Reading the evidence, and explaining why no sample agreed with it."""

from contextlib import suppress
from typing import NoReturn

import numpy as np

from bnbook import graph
from bnbook.cpds import Input
from bnbook.errors import check_count, check_size, listing
from bnbook.frames import Evidence, read_evidence
from bnbook.inference.ancestral import row_size
from bnbook.inference.batches import check_possible
from bnbook.inference.layout import layout_of
from bnbook.inference.predictions import log_joint
from bnbook.network import Network
from bnbook.variables import Data, has_blanks


def read_whole(net: Network, evidence: Evidence) -> Data:
    """Read evidence that gives every input, and each other node wholly or not at all."""
    cpds = layout_of(net).cpds
    seen = read_evidence(net, evidence).seen
    if partial := [name for name, values in seen.items() if has_blanks(values)]:
        raise ValueError(f"{listing(partial)} is partly observed. Give all its columns, or none.")
    if missing := [n for n, cpd in cpds.items() if isinstance(cpd, Input) and n not in seen]:
        raise ValueError(f"The input {listing(missing)} is missing. Give it as evidence.")
    return Data(1, seen)


def repeated(net: Network, data: Data, n: int) -> Data:
    """Stretch one row over n samples, without copying it, if that many samples fit in memory."""
    check_count("n", n, least=1)
    check_size(n * (1 + row_size(net)), f"A table of {n:,} samples", "Make n smaller.")
    return Data(n, {k: np.broadcast_to(v, (n, *v.shape[1:])) for k, v in data.values.items()})


def found_nothing(net: Network, data: Data, remedy: str) -> NoReturn:
    """Ask exact inference whether the evidence is impossible, or only too rare to be drawn."""
    unknown = {name for name in net if name not in data.values and not net[name].states}
    downstream = graph.with_descendants(net.parents, unknown)
    # Where the whole has no exact answer, the part with no unknown number above it may have one.
    part = Data(1, {name: v for name, v in data.values.items() if name not in downstream})
    for each in [part, data] if len(part.values) < len(data.values) else [data]:
        log_evidence = np.array([np.nan])
        with suppress(ValueError):
            log_evidence = log_joint(layout_of(net), each)[0]
        check_possible(log_evidence, each, layout_of(net))
    verdict = (
        "Exact inference cannot tell whether it is impossible or only rare."
        if np.isnan(log_evidence[0])
        else f"It is possible, with log-probability {log_evidence[0]:.4g}."
    )
    raise ValueError(f"No sample agreed with the evidence. {verdict} {remedy}")
