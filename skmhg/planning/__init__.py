"""How many items to inspect, and which."""

from .allocation import allocate, draw_sample
from .audits import plan_audit
from .sizes import sample_size_for_defects, sample_size_for_width

__all__ = [
    "allocate",
    "draw_sample",
    "plan_audit",
    "sample_size_for_defects",
    "sample_size_for_width",
]
