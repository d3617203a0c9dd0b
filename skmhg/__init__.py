"""Estimate a finite population's counts from a sample, with guaranteed intervals."""

from . import evaluation, metrics, planning
from ._estimators import methods as _methods
from ._estimators.forwarding import predict_interval
from ._estimators.methods import *  # noqa: F403
from ._reading.design import Design
from ._reading.table import as_row
from ._reading.tabulator import Tabulator
from ._reports.cells import estimate
from ._reports.classifier import audit_classifier, audit_table, compare_classifiers
from ._reports.means import estimate_mean
from ._reports.posterior_sums import predict_sum
from ._reports.ranks import rank_models
from ._reports.sequential import sequential_ratio, sequential_sum
from ._reports.sparseness import describe_sparseness
from ._reports.sums import estimate_ratio, estimate_sum, estimate_totals
from ._reports.thresholds import audit_thresholds

__version__ = "0.3.0"

__all__ = [
    "Design",
    "Tabulator",
    "as_row",
    "audit_classifier",
    "audit_table",
    "audit_thresholds",
    "compare_classifiers",
    "describe_sparseness",
    "estimate",
    "estimate_mean",
    "estimate_ratio",
    "estimate_sum",
    "estimate_totals",
    "evaluation",
    "metrics",
    "planning",
    "predict_interval",
    "predict_sum",
    "rank_models",
    "sequential_ratio",
    "sequential_sum",
]
__all__ += _methods.__all__
