"""Reading and writing a network's file, in the format that its name says."""

import gzip
import os
import tempfile
import zlib
from pathlib import Path

from bnbook.files.bif_reader import parse_bif
from bnbook.files.bif_writer import format_bif
from bnbook.files.hugin import format_net, parse_net
from bnbook.files.json_format import format_json, parse_json
from bnbook.files.xdsl import format_xdsl, parse_xdsl
from bnbook.files.xmlbif import format_xmlbif, parse_xmlbif
from bnbook.network import Network

MAX_FILE_BYTES = 2**28

FORMATS = {
    ".bif": (parse_bif, format_bif),
    ".json": (parse_json, format_json),
    ".net": (parse_net, format_net),
    ".xdsl": (parse_xdsl, format_xdsl),
    ".bifxml": (parse_xmlbif, format_xmlbif),
    ".xmlbif": (parse_xmlbif, format_xmlbif),
}


def read(path: str | os.PathLike[str]) -> Network:
    """Read a network from a file, which may be gzipped, as in .bif.gz.

    The suffix of `path` gives the format: .json, .bif, .net (Hugin), .xdsl (GeNIe), or .bifxml or
    .xmlbif (XMLBIF). A node that no network can hold, such as a decision, is refused by name.

    >>> import tempfile, bnbook as bn
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bn.write(bn.datasets.asia(), f"{folder}/asia.bif")
    ...     bn.read(f"{folder}/asia.bif")["tub"]
    Table(states=['yes', 'no'], parents=['asia'], probs=[[0.05, 0.95], [0.01, 0.99]])
    """
    suffix, zipped = _format_of(Path(path))
    try:
        with (gzip.open if zipped else open)(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        _check_length(content)
        return FORMATS[suffix][0](content)
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"Cannot read {path}. {error}") from None


def _check_length(content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"The file's content passes the limit of {MAX_FILE_BYTES >> 20} MiB.")


def write(net: Network, path: str | os.PathLike[str]) -> None:
    """Write a network to a file in one of the formats of `read`, gzipped if `path` ends in .gz.

    JSON holds any network, bit for bit. The rest hold tables, for other programs to read.
    If writing fails, an older file of that name stays whole.

    Parameters
    ----------
    net
        The network to save.

    Examples
    --------
    >>> import tempfile, bnbook as bn
    >>> die = bn.Network({"face": bn.Table([1, 2, 3], probs=[0.5, 0.25, 0.25])})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bn.write(die, f"{folder}/die.json")
    ...     bn.read(f"{folder}/die.json")["face"].states
    (1, 2, 3)
    """
    if not isinstance(net, Network):
        raise ValueError("The network comes first: bn.write(net, path).")
    suffix, zipped = _format_of(Path(path))
    content = FORMATS[suffix][1](net).encode()
    _check_length(content)
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.write_bytes(gzip.compress(content, mtime=0) if zipped else content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def _format_of(path: Path) -> tuple[str, bool]:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in FORMATS:
        raise ValueError(f"The name of {path} must end in {', '.join(FORMATS)}, then .gz if any.")
    return suffix, name.endswith(".gz")
