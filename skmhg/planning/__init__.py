"""How many items to inspect, and which."""

from .acceptance import acceptance_probability, sample_size_for_defects, sample_size_for_rate
from .allocation import allocate
from .audits import plan_audit
from .budget import expected_width, labels_for_width
from .choice import choose_items
from .clusters import more_clusters_needed
from .drawing import draw_sample
from .sizes import sample_size_for_width
from .waves import more_items_needed

__all__ = [
    "acceptance_probability",
    "allocate",
    "choose_items",
    "draw_sample",
    "expected_width",
    "labels_for_width",
    "more_clusters_needed",
    "more_items_needed",
    "plan_audit",
    "sample_size_for_defects",
    "sample_size_for_rate",
    "sample_size_for_width",
]
