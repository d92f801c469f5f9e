"""Random networks, and answers worked out by methods that share no code with the package."""

import gzip
import importlib.util
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnbook as bn

SHARED = Path(__file__).parents[2] / "shared" / "data"
PGMPY_NETWORKS = Path(importlib.util.find_spec("pgmpy").origin).parent / "utils" / "example_models"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


def random_network(seed, n_nodes=6, zeros=0.0, least_states=1):
    """Tables with one to three states, parents in no special order, and some exact zeros."""
    rng = np.random.default_rng(seed)
    names = [f"n{i}" for i in rng.permutation(n_nodes)]
    sizes = {name: int(rng.integers(least_states, 4)) for name in names}
    cpds = {}
    for i, name in enumerate(names):
        parents = rng.permutation(names[:i])[: rng.integers(4)].tolist()
        probs = rng.dirichlet(np.ones(sizes[name]), [sizes[parent] for parent in parents])
        probs[(rng.random(probs.shape) < zeros) & (probs < probs.max(-1, keepdims=True))] = 0
        states = [f"s{k}" for k in range(sizes[name])]
        cpds[name] = bn.Table(states, parents, probs / probs.sum(-1, keepdims=True))
    return bn.Network(dict(sorted(cpds.items())))


def random_mixed_network(seed):
    """Two tables above four linear-Gaussian nodes, some of them vectors, of every kind of noise."""
    rng, sizes = np.random.default_rng(seed), {}
    tables = {
        "n0": bn.Table(["s0", "s1"], probs=rng.dirichlet([9, 9])),
        "n1": bn.Table(["s0", "s1", "s2"], ["n0"], rng.dirichlet([9, 9, 9], 2)),
    }
    cpds = dict(tables)
    for name in "abcd":
        parents = rng.permutation(list(cpds))[: rng.integers(4)].tolist()
        lead = [len(cpds[parent].states) for parent in parents if parent in tables]
        d, p = int(rng.integers(1, 4)), sum(sizes.get(parent, 0) for parent in parents)
        roots = rng.normal(size=(*lead, d, d + 3))
        full = roots @ roots.mT / d
        variances = {
            "full": full,
            "tied": full.reshape(-1, d, d)[0],
            "diagonal": rng.uniform(0.5, 2, (*lead, d)),
            "spherical": rng.uniform(0.5, 2, lead),
        }
        noise, sizes[name] = str(rng.choice(list(variances))), d
        cpds[name] = bn.LinearGaussian(
            parents,
            columns=d,
            weights=rng.normal(size=(*lead, d, p)),
            intercept=rng.normal(size=(*lead, d)),
            variance=variances[noise],
            noise=noise,
        )
    return bn.Network(cpds)


def normal_joint(net, case):
    """Given every discrete state: its log-probability, and the columns' mean and covariance."""
    columns = [c for name in net if not net[name].states for c in net.variable(name).columns]
    slopes, noise = np.zeros((2, len(columns), len(columns)))
    offsets, log_weight = np.zeros(len(columns)), 0.0
    for name in net:
        cpd = net[name]
        cell = tuple(net[p].states.index(case[p]) for p in cpd.parents if p in case)
        if name in case:
            log_weight += np.log(cpd.probs[cell][cpd.states.index(case[name])])
            continue
        own = [columns.index(c) for c in net.variable(name).columns]
        above = [
            columns.index(c) for p in cpd.parents if p not in case for c in net.variable(p).columns
        ]
        slopes[np.ix_(own, above)], offsets[own] = cpd.weights[cell], cpd.intercept[cell]
        variance = cpd.variance if cpd.noise == "tied" else cpd.variance[cell]
        noise[np.ix_(own, own)] = variance if variance.ndim == 2 else variance * np.eye(len(own))
    spread = np.linalg.inv(np.eye(len(columns)) - slopes)
    return log_weight, columns, spread @ offsets, spread @ noise @ spread.T


def unfitted(net):
    """Forget every parameter that is not fixed."""
    return bn.Network({name: unfitted_cpd(net[name]) for name in net}, net.shared)


def unfitted_cpd(cpd):
    free = [name for name in cpd.parameter_names if name not in getattr(cpd, "fixed", ())]
    return type(cpd)(**cpd.arguments | dict.fromkeys(free))


def assert_same_parameters(one, other, atol=1e-9):
    for name in one:
        assert one[name].states == other[name].states
        for parameter in one[name].parameter_names:
            values = [getattr(net[name], parameter) for net in (one, other)]
            np.testing.assert_allclose(*values, atol=atol, err_msg=f"{name}.{parameter}")


def joint_table(net, evidence=None):
    """p(every node, evidence), with an axis for each node."""
    axis = {name: i for i, name in enumerate(net.nodes)}
    operands = []
    for name in net.nodes:
        operands += [net[name].probs, [axis[each] for each in (*net[name].parents, name)]]
    for name, state in (evidence or {}).items():
        if not pd.isna(state):
            operands += [np.array([each == state for each in net[name].states]), [axis[name]]]
    return np.einsum(*operands, list(axis.values()))


def enumerated(net, targets, evidence=None):
    """p(targets, evidence), with an axis for each target."""
    axes = [net.nodes.index(name) for name in targets]
    return np.einsum(joint_table(net, evidence), list(range(len(net))), axes)


def with_blanks(rows, share, seed=0):
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < share)


def pgmpy_model(path):
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.readwrite import BIFReader

        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            return BIFReader(string=file.read()).get_model()


def pyagrum():
    with warnings.catch_warnings(action="ignore"):
        import pyagrum

    return pyagrum


def assert_same_tables(one, other, atol=0.0):
    assert set(one.nodes) == set(other.nodes)
    for name in one.nodes:
        assert one[name].parents == other[name].parents
        assert one[name].states == other[name].states
        np.testing.assert_allclose(one[name].probs, other[name].probs, rtol=0, atol=atol)
