"""The boundary with pandas. Inside it there are only codes and arrays."""

from bnbook.frames.columns import check_frame, check_hidden
from bnbook.frames.discovery import discover_states
from bnbook.frames.reading import read_rows
from bnbook.frames.writing import write_rows

__all__ = ["check_frame", "check_hidden", "discover_states", "read_rows", "write_rows"]
