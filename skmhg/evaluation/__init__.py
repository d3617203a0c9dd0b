"""How a method does on a given population: exactly where possible, and else by simulation."""

from .comparison import compare_methods
from .coverage import exact_coverage
from .design import SamplingDesign
from .dominance import Dominance, dominates
from .risk import exact_risk
from .simulation import cross_simulate, simulate

__all__ = [
    "Dominance",
    "SamplingDesign",
    "compare_methods",
    "cross_simulate",
    "dominates",
    "exact_coverage",
    "exact_risk",
    "simulate",
]
