"""Pictures, in scikit-learn's Display style. They need the ``plot`` extra."""

from .curves import RiskDisplay, WidthDisplay
from .intervals import IntervalDisplay
from .methods import MethodDisplay
from .table import TableDisplay

__all__ = ["IntervalDisplay", "MethodDisplay", "RiskDisplay", "TableDisplay", "WidthDisplay"]
