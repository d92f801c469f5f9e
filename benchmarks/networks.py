"""Discrete networks against pyAgrum's engines, and against pgmpy."""

import gzip
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyagrum as gum

import bnbook as bn
from benchmarks.contest import Case, Contest, Entry, close
from benchmarks.measure import ROUNDS
from bnbook.types import Floats

NAMES = ("alarm", "hepar2", "win95pts", "andes", "pigs", "pathfinder", "munin2")
ENGINES = ("LazyPropagation", "VariableElimination")
SAME = close(1e-5)  # pyAgrum reads a BIF file in single precision
Question = tuple[str, dict[str, Any]]  # a target, and evidence


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


@cache
def _file(name: str) -> str:
    """Unpack a network from pgmpy's wheel."""
    packed = files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz"
    path = Path(_folder().name, f"{name}.bif")
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return str(path)


def _load(name: str) -> tuple[bn.Network, Any]:
    return bn.read(_file(name)), gum.loadBN(_file(name))


def _leaves(net: bn.Network) -> list[str]:
    parents = {parent for parent, _ in net.edges}
    return [name for name in net if name not in parents]


def _joined(arrays: Any) -> Floats:
    return np.concatenate([np.ravel(each) for each in arrays])


def _tables(net: Any) -> Floats:
    return _joined(net[name].probs for name in sorted(net))


def _agrum_tables(net: bn.Network, peer: Any) -> Floats:
    # Its arrays have their axes in the reverse order of its variables.
    orders = {name: [name, *reversed(net.parents[name])] for name in sorted(net)}
    return _joined(peer.cpt(name).reorganize(order).toarray() for name, order in orders.items())


def _pgmpy_tables(net: bn.Network, peer: Any) -> Floats:
    cpds = {name: peer.get_cpds(name) for name in sorted(net)}
    return _joined(
        cpd.values.transpose([cpd.variables.index(each) for each in (*net.parents[name], name)])
        for name, cpd in cpds.items()
    )


def _engines(peer: Any, entry: Callable[[Any], Entry]) -> dict[str, Entry]:
    """Build each engine once, untimed. On small tables one thread can beat two."""
    entries = {}
    for name in ENGINES:
        for threads in (1, 2):
            engine = getattr(gum, name)(peer)
            engine.setNumberOfThreads(threads)
            entries[f"pyAgrum {name}, {threads} thread{'s' * (threads - 1)}"] = entry(engine)
    return entries


def _asking(net: bn.Network, count: int, ask: Callable[[str, Any], Any]) -> Entry:
    """Give every contestant the same questions in the same order, and none of them twice."""
    rng, leaves, questions = np.random.default_rng(0), _leaves(net), list[Question]()
    calls = ROUNDS + 3  # one to judge, and two to weigh
    # Evidence from a sampled row is never impossible.
    for row in _evidence(net, count * calls):
        evidence = {leaves[i]: row[leaves[i]] for i in rng.choice(len(leaves), 5, replace=False)}
        others = [name for name in net if name not in evidence]
        questions.append((others[rng.integers(len(others))], evidence))
    batches = (questions[start : start + count] for start in range(0, len(questions), count))
    return Entry(lambda: [ask(*question) for question in next(batches)], _joined)


def _evidence(net: bn.Network, n: int) -> list[Any]:
    return bn.sample(net, n, seed=0)[_leaves(net)].to_dict("records")


def _query(name: str, count: int = 30) -> Contest:
    net, peer = _load(name)

    def ask(engine: Any, target: str, evidence: Any) -> Any:
        engine.setEvidence(evidence)
        engine.setTargets({target})
        return engine.posterior(target).toarray()

    peers = _engines(peer, lambda engine: _asking(net, count, partial(ask, engine)))
    return Contest(_asking(net, count, partial(bn.query, net)), peers, SAME, count)


def _marginals(name: str) -> Contest:
    net, peer = _load(name)
    nodes, count = sorted(net), 1 if len(net) > 100 else 5

    def in_order(answers: list[Mapping[str, Any]]) -> Floats:
        return _joined(each[node] for each in answers for node in sorted(each))

    def ask(engine: Any, _: str, evidence: Any) -> Any:
        engine.setEvidence(evidence)
        engine.makeInference()
        return {node: engine.posterior(node).toarray() for node in nodes if node not in evidence}

    def entry(ask: Callable[[str, Any], Any]) -> Entry:
        return Entry(_asking(net, count, ask).call, in_order)

    peers = _engines(peer, lambda engine: entry(partial(ask, engine)))
    return Contest(entry(lambda _, evidence: bn.marginals(net, evidence)), peers, SAME, count)


def _predict(n: int, target: str = "LVFAILURE") -> Contest:
    net, peer = _load("alarm")
    rows, records = bn.sample(net, n, seed=0)[_leaves(net)], _evidence(net, n)

    def predict(engine: Any) -> list[Any]:
        engine.setTargets({target})
        answers = []
        for evidence in records:
            engine.updateEvidence(evidence)
            answers.append(engine.posterior(target).toarray())
        return answers

    peers = _engines(peer, lambda engine: Entry(partial(predict, engine)))
    return Contest(Entry(lambda: bn.predict_proba(net, rows, target)), peers, SAME)


def _sample(n: int) -> Contest:
    net, peer = _load("alarm")
    judged = min(n, 20_000)

    def shares(rows: pd.DataFrame) -> Any:
        return [(rows[name] == state).mean() for name in net for state in net.variable(name).codes]

    def draw() -> Any:
        gum.initRandom(1)
        generator = gum.BNDatabaseGenerator(peer)
        generator.drawSamples(n)  # its slow conversion to a DataFrame is left out
        return generator

    def agrum_shares(generator: Any) -> Any:
        columns = {
            name: [generator.samplesLabelAt(row, column) for row in range(judged)]
            for column, name in enumerate(generator.varOrderNames())
        }
        return shares(pd.DataFrame(columns))

    ours = Entry(lambda: bn.sample(net, n, seed=0), shares)
    # Over four standard errors of the difference between two shares.
    return Contest(ours, {"pyAgrum": Entry(draw, agrum_shares)}, close(3 / np.sqrt(judged)))


def _learner(rows: pd.DataFrame, peer: Any) -> Any:
    learner = gum.BNLearner(rows, peer)  # type: ignore[no-untyped-call]
    learner.setNumberOfThreads(2)
    learner.useSmoothingPrior(1e-12)  # without a prior it refuses a parent state that no row shows
    return learner


def _fit(n: int, text: bool = False) -> Contest:
    from pgmpy.models import DiscreteBayesianNetwork  # type: ignore[import-untyped]
    from pgmpy.parameter_estimator import DiscreteMLE  # type: ignore[import-untyped]

    net, peer = _load("alarm")
    rows, states = bn.sample(net, n, seed=0), {name: [*net.variable(name).codes] for name in net}
    rows, graph = rows.astype(str) if text else rows, DiscreteBayesianNetwork(net.edges)
    peers = {
        "pgmpy": Entry(lambda: graph.fit(rows, DiscreteMLE(states)), partial(_pgmpy_tables, net)),
        "pyAgrum": Entry(
            lambda: _learner(rows, peer).learnParameters(peer, False), partial(_agrum_tables, net)
        ),
    }
    return Contest(Entry(lambda: bn.fit(net, rows), _tables), peers, SAME)


def _em_round(n: int) -> Contest:
    net, _ = _load("alarm")
    rows = bn.sample(net, n, seed=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    start, path = bn.fit(net, bn.sample(net, 100, seed=1), bn.K2()), Path(_folder().name, "em.bif")
    bn.write(start, path)
    peer = gum.loadBN(str(path))

    def learn() -> Any:
        learner = _learner(rows, peer)
        learner.useEMWithDiffCriterion(1e-12, 0.0)
        learner.EMsetMaxIter(1)
        return learner.learnParameters(peer, False)

    ours = Entry(lambda: bn.fit(start, rows, max_iter=1, tol=0), _tables)
    return Contest(ours, {"pyAgrum": Entry(learn, partial(_agrum_tables, net))}, SAME)


def _read(name: str) -> Contest:
    path = _file(name)
    peer = Entry(lambda: gum.loadBN(path), partial(_agrum_tables, bn.read(path)))
    return Contest(Entry(lambda: bn.read(path), _tables), {"pyAgrum": peer}, SAME)


def cases() -> Iterator[Case]:
    """List learning, prediction and sampling on ALARM, and questions to seven networks."""
    for name, build, work, small, large, target in (
        ("em-round", _em_round, "20% blank", 100, 5000, 100),
        ("predict_proba", _predict, "from the leaves", 10, 2000, 50),
        ("sample", _sample, "drawn", 1000, 100_000, 30),
        ("fit", _fit, "complete", 1000, 100_000, 20),
    ):
        yield Case(f"alarm/small/{name}", f"{small:,} rows, {work}", partial(build, small))
        yield Case(f"alarm/large/{name}", f"{large:,} rows, {work}", partial(build, large), target)
    yield Case("alarm-text/large/fit", "100,000 rows of text", partial(_fit, 100_000, text=True))
    for name in NAMES:
        yield Case(f"{name}/query", "5 leaves observed", partial(_query, name), 2)
    for name in NAMES:
        yield Case(f"{name}/marginals", "5 leaves observed", partial(_marginals, name), 2)
    yield Case("alarm/read", "BIF file", partial(_read, "alarm"))
    yield Case("munin2/read", "BIF file", partial(_read, "munin2"), 1)
