"""Estimate a finite population's counts from a sample, with guaranteed intervals."""

from . import evaluation, metrics, planning
from .audit.cells import estimate
from .audit.classifier import audit_classifier, audit_table
from .audit.sums import estimate_ratio, estimate_sum, estimate_totals
from .bayes.estimators import XOnlyBayes, XYBayes
from .intervals.closed_form import (
    FitzpatrickScottInterval,
    GoodmanInterval,
    QuesenberryHurstInterval,
    WaldCCInterval,
    WaldInterval,
)
from .intervals.dirichlet import DirichletInterval
from .intervals.exact import ExactInterval
from .intervals.forwarding import predict_interval
from .intervals.sison_glaz import SisonGlazInterval
from .tables.single import as_row
from .tables.sparseness import describe_sparseness
from .tables.tabulator import Tabulator

__version__ = "0.1.0"

__all__ = [
    "DirichletInterval",
    "ExactInterval",
    "FitzpatrickScottInterval",
    "GoodmanInterval",
    "QuesenberryHurstInterval",
    "SisonGlazInterval",
    "Tabulator",
    "WaldCCInterval",
    "WaldInterval",
    "XOnlyBayes",
    "XYBayes",
    "as_row",
    "audit_classifier",
    "audit_table",
    "describe_sparseness",
    "estimate",
    "estimate_ratio",
    "estimate_sum",
    "estimate_totals",
    "evaluation",
    "metrics",
    "planning",
    "predict_interval",
]
