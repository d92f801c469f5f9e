import pickle

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import bnbook as bn
from bnbook import models

KINDS = ["symbols", "full", "tied", "diag", "spherical"]
LENGTHS = [150, 1, 2, 247]


def with_attributes(model, **attributes):
    for name, value in attributes.items():
        setattr(model, f"{name}_", np.array(value, float))
    return model


def build(library, kind, seed=0, **settings):
    rng = np.random.default_rng(seed)
    chain = {"startprob": rng.dirichlet([3] * 3), "transmat": rng.dirichlet([2] * 3, 3)}
    if kind == "symbols":
        model = library.CategoricalHMM(3, init_params="", **settings)
        return with_attributes(model, **chain, emissionprob=rng.dirichlet([1] * 4, 3))
    settings |= {"covars_prior": 0} if library is hmm else {}
    model, matrix = library.GaussianHMM(3, kind, init_params="", **settings), [[1, 0.3], [0.3, 2]]
    covars = {"full": [matrix] * 3, "tied": matrix, "diag": [[1, 2]] * 3, "spherical": [1, 2, 3]}
    model.n_features = 2
    return with_attributes(model, **chain, means=rng.normal(0, 2, (3, 2)), covars=covars[kind])


def log_joint(model, X, lengths, path):
    total = np.log(model.emissionprob_[path, X[:, 0]]).sum()
    for z in np.split(path, np.cumsum(lengths)[:-1]):
        total += np.log(model.startprob_[z[0]]) + np.log(model.transmat_[z[:-1], z[1:]]).sum()
    return total


def assert_same_answers(ours, theirs, X, lengths):
    assert ours.score(X, lengths) == pytest.approx(theirs.score(X, lengths), rel=1e-10)
    probs = ours.predict_proba(X, lengths)
    np.testing.assert_allclose(probs, theirs.predict_proba(X, lengths), atol=1e-8)
    for algorithm in ["viterbi", "map"]:
        (score, path), expected = (m.decode(X, lengths, algorithm) for m in (ours, theirs))
        assert score == pytest.approx(expected[0])
        if algorithm == "viterbi" and hasattr(theirs, "emissionprob_"):
            assert log_joint(theirs, X, lengths, path) == pytest.approx(score)  # paths can tie
        else:
            np.testing.assert_array_equal(path, expected[1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("params", [None, "t", "s"])
def test_inference_and_baum_welch_agree_with_hmmlearn(kind, params):
    X, _ = build(models, kind, seed=1).sample(400, random_state=0)
    settings = {"n_iter": 6, "tol": 0} | ({"params": params} if params else {})
    ours, theirs = (build(library, kind, **settings) for library in (models, hmm))
    assert_same_answers(ours, theirs, X, LENGTHS)
    assert_same_answers(ours.fit(X, LENGTHS), theirs.fit(X, LENGTHS), X, LENGTHS)
    np.testing.assert_allclose(ours.monitor_.history, theirs.monitor_.history)
    for name in ["startprob_", "transmat_", "emissionprob_" if kind == "symbols" else "means_"]:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    if kind in ("full", "tied", "diag"):
        np.testing.assert_allclose(ours.covars_, theirs.covars_)


@pytest.mark.parametrize("seed", range(12))
def test_zeros_tiny_transitions_and_sharp_evidence_agree_with_logarithms(seed):
    rng = np.random.default_rng(seed)
    moves = rng.choice([0, 0, 1e-300, 1e-120, 1e-90, 0.3], (3, 3)) + np.eye(3)
    chain = {"startprob": [1, 1e-200, 0], "transmat": moves / moves.sum(axis=1, keepdims=True)}
    ours, theirs = (with_attributes(build(each, "diag"), **chain) for each in (models, hmm))
    X = rng.normal(0, 10 ** (1 + seed % 3), (60, 2))
    assert_same_answers(ours, theirs, X, [20, 40])


def stubborn(emissionprob):
    chain = {"startprob": [0.3, 0.7], "transmat": np.eye(2)}
    return with_attributes(models.CategoricalHMM(2), **chain, emissionprob=emissionprob)


def test_a_long_run_for_one_state_is_undone_by_as_much_against_it():
    model, X = stubborn([[0.999, 0.001], [0.001, 0.999]]), np.repeat([0, 1], 50_000)
    score, probs = model.score_samples(X)
    assert score == pytest.approx(50_000 * np.log(0.999 * 0.001), rel=1e-12)
    np.testing.assert_allclose(probs, np.tile([0.3, 0.7], (100_000, 1)), atol=1e-6)
    assert model.predict(X).all()
    model.set_params(init_params="", n_iter=1, tol=0).fit(X)
    np.testing.assert_allclose(model.emissionprob_, 0.5, atol=1e-6)


@pytest.mark.parametrize("X", [[0, 0, 0, 1], [0, 0, 2, 2]])
def test_an_impossible_sequence(X):
    model = stubborn(np.eye(2, 3)).set_params(init_params="")
    assert model.score(X, [2, 2]) == -np.inf
    for method in [model.predict, model.predict_proba, model.fit]:
        with pytest.raises(bn.ImpossibleEvidence, match="sequence 1"):
            method(X, [2, 2])


@pytest.mark.parametrize("kind", ["symbols", "full"])
def test_the_unrolled_network_gives_the_same_answers(kind):
    model = pickle.loads(pickle.dumps(build(models, kind)))
    (X, _), net = model.sample(6, random_state=0), model.unrolled(6)
    columns = [column for t in range(6) for column in net.variable(f"x{t}").columns]
    row = pd.DataFrame(X.reshape(1, -1), columns=columns)
    assert bn.log_prob(net, row).item() == pytest.approx(model.score(X))
    np.testing.assert_allclose(bn.predict_proba(net, row, "z2").iloc[0], model.predict_proba(X)[2])
    assert model.network_.n_parameters == net.n_parameters
    story = bn.most_probable(net, row.iloc[0].to_dict())
    assert [story[f"z{t}"] for t in range(6)] == model.predict(X).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_baum_welch_takes_the_rounds_of_em_on_the_unrolled_network(kind):
    X, _ = build(models, kind, seed=1).sample(200, random_state=0)
    model = build(models, kind, n_iter=3, tol=0)
    net = model.unrolled(5)
    columns = [column for t in range(5) for column in net.variable(f"x{t}").columns]
    rows = pd.DataFrame(X.reshape(40, -1), columns=columns)
    fitted = bn.fit(net, rows, max_iter=3, tol=0)
    np.testing.assert_allclose(model.fit(X, [5] * 40).monitor_.history, fitted.trace[:-1])
    np.testing.assert_allclose(model.transmat_, fitted["z3"].probs)
    assert model.score(X, [5] * 40) == pytest.approx(fitted.trace[-1])


@pytest.mark.parametrize("kind", KINDS)
def test_information_criteria_are_hmmlearns(kind):
    ours, theirs = build(models, kind), build(hmm, kind)
    X, _ = ours.sample(400, random_state=0)
    theirs.score(X)  # makes it note the number of symbols
    assert ours.aic(X, LENGTHS) == pytest.approx(theirs.aic(X, LENGTHS))
    assert ours.bic(X, LENGTHS) == pytest.approx(theirs.bic(X, LENGTHS))


@pytest.mark.parametrize("kind", [models.CategoricalHMM, models.GaussianHMM])
def test_numpys_global_seed_repeats_a_fit_and_a_sample(kind):
    X, _ = build(models, "symbols" if kind is models.CategoricalHMM else "diag").sample(99, 0)

    def drawn(seed):
        np.random.seed(seed)  # noqa: NPY002
        model = kind(2, n_iter=2, tol=0, n_init=3).fit(X)
        return model.transmat_.tolist(), model.sample(50)[0].tolist()

    assert drawn(0) == drawn(0) != drawn(1)


def test_a_long_record_keeps_a_symbol_that_it_shows_only_once():
    truth = stubborn([[0.9, 0.1, 0], [0.1, 0.9, 0]])
    X, _ = with_attributes(truth, transmat=[[0.95, 0.05], [0.1, 0.9]]).sample(9000, random_state=0)
    floor, X[150] = truth.score(X) - 12, 2
    assert models.CategoricalHMM(2, random_state=0).fit(X).score(X) > floor


def test_an_outlier_leaves_the_probabilities_normalised():
    model = with_attributes(build(models, "diag"), means=[[0, 0], [0, 0], [1, 1]])
    probs = model.predict_proba([[0, 0], [-1e9, -1e9], [0, 0]])
    nearer = model.predict_proba([[0, 0], [-99, -99], [0, 0]])
    np.testing.assert_allclose(probs, nearer, atol=1e-15)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), ([1e-6, 1e3], 0), (1, 1e9)])
def test_default_settings_recover_a_gaussian_model(scale, offset):
    truth = with_attributes(build(models, "diag"), means=[[0, 0], [4, 0], [0, 5]])
    X, _ = truth.sample(2000, random_state=0)
    model = models.GaussianHMM(3, random_state=0).fit(X * scale + offset)
    assert model.monitor_.converged
    assert model.score(X * scale + offset) + 2000 * np.log(scale).sum() > truth.score(X)
    order = cdist(truth.means_, (model.means_ - offset) / scale).argmin(axis=1)
    np.testing.assert_allclose(model.transmat_[np.ix_(order, order)], truth.transmat_, atol=0.08)


def test_default_settings_explain_a_casino_as_well_as_the_truth():
    truth = stubborn([[1 / 6] * 6, [0.1] * 5 + [0.5]])
    X, _ = with_attributes(truth, transmat=[[0.95, 0.05], [0.1, 0.9]]).sample(3000, random_state=0)
    for seed in range(3):
        assert models.CategoricalHMM(2, random_state=seed).fit(X).score(X) > truth.score(X)


def test_bad_input_is_refused_by_name():
    model = build(models, "symbols")
    for X, lengths, message in [
        ([0, 4], None, "from 0 to 3"),
        ([0, -1], None, "whole numbers from 0"),
        ([0, 0.5], None, "whole numbers"),
        ([0, np.nan], None, "NaN"),
        ([[0, 1]], None, "1 column"),
        ([], None, "one or more"),
        ([0, 1], [1, 2], "lengths"),
        ([0, 1], [2, 0], "lengths"),
    ]:
        for method in model.score, model.fit:
            with pytest.raises(ValueError, match=message):
                method(X, lengths)
    model.score([0])
    model.transmat_[0] = 0.9
    with pytest.raises(ValueError, match=r"sum to 2\.7"):
        model.score([0])
    with pytest.raises(NotFittedError, match="'covars_'"):
        models.GaussianHMM().score([0.0])


@pytest.mark.parametrize("kind", ["symbols", "diag", "full"])
def test_many_sequences_agree_with_hmmlearn(kind):
    lengths = np.random.default_rng(0).integers(1, 40, 50)
    X, _ = build(models, kind, seed=1).sample(int(lengths.sum()), random_state=0)
    ours, theirs = (build(library, kind, n_iter=2, tol=0) for library in (models, hmm))
    assert_same_answers(ours.fit(X, lengths), theirs.fit(X, lengths), X, lengths)


def test_a_long_sequence_does_not_pile_up_rounding_errors():
    model, steps = models.CategoricalHMM(2), 2_000_000
    model.startprob_, model.transmat_ = [0.5, 0.5], [[0.75, 0.25], [0.25, 0.75]]
    model.emissionprob_ = [[0.3, 0.7]] * 2
    assert model.score(np.zeros(steps, int)) == pytest.approx(steps * np.log(0.3), rel=1e-15)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_given_means_of_one_column_say_which_state_is_which(kind):
    model = with_attributes(models.GaussianHMM(2, kind, init_params="stc"), means=[[80], [50]])
    model.fit(bn.datasets.old_faithful()["waiting"])
    np.testing.assert_allclose(model.means_[:, 0], [80.5, 55.4], atol=0.5)


def test_given_covariances_alone_are_kept():
    X, _ = build(models, "diag").sample(300, random_state=0)
    model = models.GaussianHMM(3, params="stm", init_params="stm", random_state=0)
    model.covars_ = [[1, 2]] * 3
    np.testing.assert_array_equal(model.fit(X).covars_, [np.diag([1, 2])] * 3)
