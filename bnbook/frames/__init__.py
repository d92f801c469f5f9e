"""The boundary with pandas. Inside it there are only codes and arrays."""

from bnbook.frames.columns import check_frame, check_hidden
from bnbook.frames.discovery import discover_states
from bnbook.frames.evidence import Evidence, Likelihood, read_evidence, read_likelihood
from bnbook.frames.reading import read_rows
from bnbook.frames.writing import write_rows

__all__ = [
    "Evidence",
    "Likelihood",
    "check_frame",
    "check_hidden",
    "discover_states",
    "read_evidence",
    "read_likelihood",
    "read_rows",
    "write_rows",
]
