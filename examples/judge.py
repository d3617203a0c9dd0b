"""Rate 300 of 6,000 made-up answers, helped by a judge's score, and compare the languages."""

import numpy as np
import pandas as pd

from skmhg import estimate_mean
from skmhg.planning import choose_items
from skmhg.plot import IntervalDisplay

rng = np.random.default_rng(0)
language = pd.Series(rng.choice(["English", "German", "Swahili"], 6000, p=[0.5, 0.3, 0.2]))
quality = rng.normal(3.6, 0.9, 6000) - 0.6 * (language == "Swahili")
judge = (2 * quality + rng.normal(1, 1, 6000)).clip(0, 10).round()
truth = quality.clip(1, 5).round()

plan = choose_items(judge, None, 300, metric="mean", random_state=0)
rating = truth.where(plan["wave"].notna())
gaps = estimate_mean(
    rating, bounds=(1, 5), proxy=judge, design=plan, by=language, reference="English"
)
print(gaps.round(2).to_string(index=False))
IntervalDisplay.from_report(gaps).figure_.savefig("judge.png", dpi=100)
