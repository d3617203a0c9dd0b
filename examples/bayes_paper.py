"""Risk curves and the dominance region of the Bayes paper. Writes bayes_paper.png.

Usage: python bayes_paper.py [FOLDER]. A folder with pop_clf_cifar10.csv (table, group,
category, count) replaces the uneven population that is typed in here.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skmhg import ExactInterval, XOnlyBayes, XYBayes
from skmhg.evaluation import SamplingDesign, dominates
from skmhg.plot import RiskDisplay

PAPER = {"prior": "uniform", "concentration": np.inf}

even = np.array([[11, 9, 10], [8, 12, 10]])
uneven = np.array([[520, 60, 20], [50, 210, 40], [5, 25, 70]])
if len(sys.argv) > 1:
    records = pd.read_csv(Path(sys.argv[1], "pop_clf_cifar10.csv"))
    uneven = records.pivot_table("count", "group", "category", "sum", fill_value=0).to_numpy()

figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")

models = {
    "sample alone": XOnlyBayes(population_size=60, **PAPER),
    "with group counts": XYBayes(population_size=60, **PAPER),
}
designs = [SamplingDesign(15, counted) for counted in range(0, 46, 3)]
curves = RiskDisplay.from_estimators(models, even, designs, ax=axes[0]).curves
axes[0].axvline(30, color="0.6", linestyle=":")
axes[0].set_title("Equal groups: K = 60, L = 15")
print("Equal groups; the two risks meet where 2L + L' = K:", curves.round(2), sep="\n", end="\n\n")

size = int(uneven.sum())
models = {
    "paper, sample alone": XOnlyBayes(population_size=size, **PAPER),
    "paper, group sizes known": XYBayes(population_size=size, **PAPER),
    "post-stratification": ExactInterval(population_size=size),
    "learned prior": XYBayes(population_size=size),
}
designs = [SamplingDesign(sampled, "all") for sampled in (25, 50, 100, 200, 400, 800)]
curves = RiskDisplay.from_estimators(models, uneven, designs, ax=axes[1]).curves
axes[1].set_title(f"An uneven table: K = {size:,}")
print(f"An uneven table, K = {size:,}:", curves.round().to_string(), sep="\n", end="\n\n")

size, m = 30, 12
points = pd.DataFrame(
    [
        (sampled, counted, bool(dominates(size, (m, 2), SamplingDesign(sampled, counted))))
        for sampled in range(size - 1)
        for counted in range(1, size - sampled + 1)
    ],
    columns=["sampled", "counted", "dominates"],
)
by_theorem = 2 * points["sampled"] + points["counted"] >= size
regions = {
    "dominates, by Theorem 4.1": by_theorem,
    "dominates, beyond the theorem": points["dominates"] & ~by_theorem,
    "does not dominate": ~points["dominates"],
}
print(f"Designs for K = {size} and {m} groups:")
for (name, region), color in zip(regions.items(), ("C0", "C1", "0.8"), strict=True):
    axes[2].plot("sampled", "counted", "s", data=points[region], color=color, ms=5, label=name)
    print(f"  {name}: {region.sum()}")
axes[2].set(xlabel="sample size L", ylabel="group sample size L'", title=f"K = {size}, {m} groups")
axes[2].legend(frameon=False)
figure.savefig("bayes_paper.png")
