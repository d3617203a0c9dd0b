"""Rank twelve made-up models on 1,500 questions, and draw the board."""

import numpy as np
import pandas as pd

from skmhg import rank_models
from skmhg.plot import RankDisplay

rng = np.random.default_rng(0)
ease, skill = rng.uniform(0, 0.5, (1500, 1)), rng.uniform(0.1, 0.5, 12)
passed = pd.DataFrame(rng.random((1500, 12)) < ease + skill).add_prefix("model ")

board = rank_models(passed)
print(board.round(3).to_string(index=False))
RankDisplay.from_report(board).figure_.savefig("ranks.png", dpi=100)
