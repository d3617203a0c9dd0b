"""Audit an election's margin in rounds, until the winner is clear. Writes election_margin.png."""

import numpy as np
import pandas as pd

from skmhg import sequential_sum
from skmhg.planning import more_items_needed
from skmhg.plot import WaveDisplay

# The paper ballots of a made-up election. The audit knows only how many were cast in each way.
ballots = pd.DataFrame(
    {"Ada": [31_000, 14_000, 9_000], "Bo": [13_000, 17_000, 16_000], "blank": [500, 300, 200]},
    index=["mail", "early", "election day"],
)
sizes = ballots.sum(axis=1)
margin = {"margin": {"Ada": 1, "Bo": -1}}
# A risk limit of 5%: if Ada did not win, the audit confirms her at most that often.
claim = {"confidence_level": 0.95, "alternative": "greater"}
# Here the reported result is right. A wrong one would cost ballots, but never the guarantee.
question = {"values": margin, "group_sizes": sizes, "expected": ballots}
first = more_items_needed(above=0, probability=0.5, **question, **claim)

rng = np.random.default_rng(4)
rounds, in_boxes, round_size = [], ballots, first["more_items"].item()
while True:
    # Draw from every group, among the ballots that are still in the boxes.
    left = in_boxes.sum(axis=1)
    quota = np.ceil(min(round_size / left.sum(), 1) * left).astype(int)
    drawn = [rng.multivariate_hypergeometric(in_boxes.loc[way], quota[way]) for way in sizes.index]
    rounds.append(pd.DataFrame(drawn, index=ballots.index, columns=ballots.columns))
    in_boxes = in_boxes - rounds[-1]

    report = sequential_sum(rounds, threshold=0, **question, **claim)
    latest = report.iloc[-1]
    print(f"After {latest['n_labelled']:,} ballots, Ada leads by at least {latest['lower']:,}.")
    if latest["lower"] > 0 or latest["n_labelled"] == sizes.sum():
        break
    # The next round may depend on what was seen: take the forecast, within reason.
    forecast = more_items_needed(report, above=0, population_size=sizes.sum(), **claim)
    round_size = np.clip(forecast["more_items"].item(), 300, latest["n_labelled"])

print("Ada's win is confirmed." if latest["lower"] > 0 else "The full count overturns the result.")
print(f"The true margin is {ballots['Ada'].sum() - ballots['Bo'].sum():,}.")
display = WaveDisplay.from_report(report, threshold=0)
display.ax_.set(xlabel="round", ylabel="Ada's lead in votes", ylim=(-15_000, 25_000))
display.figure_.savefig("election_margin.png")
