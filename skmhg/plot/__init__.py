"""Pictures, in scikit-learn's Display style. They need the ``plot`` extra."""

from .acceptance import AcceptanceDisplay
from .budget import BudgetDisplay
from .curves import RiskDisplay, WidthDisplay
from .intervals import IntervalDisplay
from .methods import MethodDisplay
from .ranks import RankDisplay
from .table import TableDisplay
from .thresholds import ThresholdDisplay
from .waves import WaveDisplay

__all__ = [
    "AcceptanceDisplay",
    "BudgetDisplay",
    "IntervalDisplay",
    "MethodDisplay",
    "RankDisplay",
    "RiskDisplay",
    "TableDisplay",
    "ThresholdDisplay",
    "WaveDisplay",
    "WidthDisplay",
]
