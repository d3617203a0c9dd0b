"""Bounds on sums and ratios that hold over all waves of a stratified sample at once.

Several bettors stake on each wave that the total is above a candidate. If the candidate is the
truth, their joint capital is at most a non-negative supermartingale, so by Ville's inequality it
ever rises to ``1 / level`` with a probability of at most `level`. A candidate at which it does is
ruled out. An upper bound is a lower bound on the negated values. The proof is in
docs/mathematics/waves.md.

Arrays end in the axes (waves, quantities, strata); before those come the kinds or the bettors.
"""

from .agreement import check_waves_agree
from .bounds import sequential_bounds, tally_so_far

__all__ = ["check_waves_agree", "sequential_bounds", "tally_so_far"]
