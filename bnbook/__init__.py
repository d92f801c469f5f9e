"""Machine learning as Bayesian networks: a DAG with a conditional distribution at each node."""

from bnbook import datasets, plots
from bnbook.bayes import BDe, Posterior, best_strength, bootstrap, compare, posterior, weak_prior
from bnbook.cpds import (
    Forest,
    Input,
    Kernel,
    LinearGaussian,
    NoisyOR,
    Poisson,
    Polynomial,
    RadialBasis,
    Softmax,
    Split,
    Table,
    Tree,
    Uniform,
)
from bnbook.dynamic.network import DynamicNetwork
from bnbook.errors import ImpossibleEvidence
from bnbook.files import read, write
from bnbook.frames.evidence import Likelihood
from bnbook.inference.ancestral import sample
from bnbook.inference.approximate.gibbs import gibbs_sampling
from bnbook.inference.approximate.propagation import loopy_belief_propagation
from bnbook.inference.approximate.results import Beliefs, Samples
from bnbook.inference.approximate.variational import mean_field
from bnbook.inference.approximate.weighting import likelihood_weighting, rejection_sampling
from bnbook.inference.chain_queries import filtered, smoothed
from bnbook.inference.divergence import kl_divergence
from bnbook.inference.influence import relevance, sensitivity
from bnbook.inference.plans import elimination_plan, junction_tree
from bnbook.inference.predictions import fill_blanks, log_prob, predict_mean, predict_proba
from bnbook.inference.queries import marginals, most_probable, query
from bnbook.learning import fit, summarise
from bnbook.network import Network
from bnbook.plots import Diagram, draw
from bnbook.priors import (
    K2,
    BDeu,
    Beta,
    Dirichlet,
    Gamma,
    GaussianPrior,
    LaplacePrior,
    NormalInverseGamma,
    NormalInverseWishart,
    Pareto,
)
from bnbook.structure.confidence import edge_confidence
from bnbook.structure.independence import d_separated, equivalence_class, markov_blanket
from bnbook.structure.learning import learn_structure

__all__ = [
    "K2",
    "BDe",
    "BDeu",
    "Beliefs",
    "Beta",
    "Diagram",
    "Dirichlet",
    "DynamicNetwork",
    "Forest",
    "Gamma",
    "GaussianPrior",
    "ImpossibleEvidence",
    "Input",
    "Kernel",
    "LaplacePrior",
    "Likelihood",
    "LinearGaussian",
    "Network",
    "NoisyOR",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "Pareto",
    "Poisson",
    "Polynomial",
    "Posterior",
    "RadialBasis",
    "Samples",
    "Softmax",
    "Split",
    "Table",
    "Tree",
    "Uniform",
    "best_strength",
    "bootstrap",
    "compare",
    "d_separated",
    "datasets",
    "draw",
    "edge_confidence",
    "elimination_plan",
    "equivalence_class",
    "fill_blanks",
    "filtered",
    "fit",
    "gibbs_sampling",
    "junction_tree",
    "kl_divergence",
    "learn_structure",
    "likelihood_weighting",
    "log_prob",
    "loopy_belief_propagation",
    "marginals",
    "markov_blanket",
    "mean_field",
    "most_probable",
    "plots",
    "posterior",
    "predict_mean",
    "predict_proba",
    "query",
    "read",
    "rejection_sampling",
    "relevance",
    "sample",
    "sensitivity",
    "smoothed",
    "summarise",
    "weak_prior",
    "write",
]
