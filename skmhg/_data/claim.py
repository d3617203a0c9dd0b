"""The promise that an interval makes."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Claim:
    """What an interval promises: its error rate, its scope and the ends that it bounds.

    Over waves, the `threshold` to rule out and the `planned_items` aim the bets. They affect the
    width only, as does a tally's guess. If that is `informed`, it is the caller's own: the bets
    then always follow it, and aim from it to the threshold.
    """

    alpha: float
    simultaneous: bool = True
    lower: bool = True
    upper: bool = True
    threshold: float | None = None
    planned_items: float | None = None
    informed: bool = False

    @property
    def ends(self) -> tuple[int, ...]:
        """The positions of the bounded ends: 0 is the lower, and 1 the upper."""
        return tuple(end for end, bounded in enumerate((self.lower, self.upper)) if bounded)

    @property
    def n_tails(self) -> int:
        return len(self.ends)

    @property
    def mirrored(self) -> "Claim":
        """The claim on a term that is subtracted, whose lower end gives the upper one."""
        return replace(self, lower=self.upper, upper=self.lower)

    def tail_level(self, n_cells: int) -> float:
        """Return Bonferroni's error rate for one end of one cell."""
        return self.alpha / (self.n_tails * (n_cells if self.simultaneous else 1))
