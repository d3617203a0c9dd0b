"""The tables and the figure of the interval paper, with ExactInterval added.

Usage: python interval_paper.py [FOLDER]. It runs on the five tables of the paper's Table 3,
or on each sparse_*.csv (table, a, b, c, d) in the folder. Writes interval_paper.png.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import skmhg
from skmhg.evaluation import compare_methods
from skmhg.plot import MethodDisplay, WidthDisplay

METHODS = {
    "QH": "quesenberry-hurst",
    "GM": "goodman",
    "CLT": "wald",
    "CLT-CC": "wald-cc",
    "SG": "sison-glaz",
    "FS": "fitzpatrick-scott",
    "MD": skmhg.DirichletInterval(simultaneous=False),  # The paper's are per cell.
    "exact": "exact",
}

table_3 = pd.DataFrame(
    [[0, 6, 0, 5], [3, 3, 0, 6], [6, 0, 2, 4], [5, 1, 6, 0], [2, 0, 5, 0]],
    range(1, 6),
    list("abcd"),
)
collections = {"Table 3": table_3}
if len(sys.argv) > 1:
    paths = sorted(Path(sys.argv[1]).glob("sparse_*.csv"))
    collections = {
        p.stem[7:]: pd.read_csv(p, dtype={"table": str}, index_col="table") for p in paths
    }
    if not collections:
        sys.exit(f"{sys.argv[1]} holds no sparse_*.csv.")
tables = pd.concat(collections)

result = compare_methods(table_3, methods=METHODS)
result["bounds"] = [
    f"{row.lower:.3f} {row.upper:.3f}{'*' if row.aberrant else ' '}" for row in result.itertuples()
]
print("Table 3, by the right formulas (* was cut to [0, 1])")
print(
    result.pivot_table("bounds", ["method", "table"], "category", "first", sort=False).to_string()
)

sparseness = skmhg.describe_sparseness(tables, table_shape=(2, 2))
summary = sparseness.groupby(level=0).agg(
    tables=("range", "size"),
    zeros=("zero_cells", "sum"),
    small=("small_cells", "sum"),
    least_range=("range", "min"),
    most_range=("range", "max"),
)
classes = pd.get_dummies(sparseness["sparseness"]).groupby(level=0).sum()
print("\nTable 2", summary.join(classes[["mild", "moderate", "severe"]]).to_string(), sep="\n")

result = compare_methods(tables, methods=METHODS)
ranking = result.groupby("method")[["width", "longest", "shortest", "aberrant", "coverage"]].mean()
ranking["least coverage"] = result.groupby("method")["coverage"].min()
print("\nRanking by width", ranking.sort_values("width").round(3).to_string(), sep="\n")

figure, axes = plt.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
coverage = result.groupby(["table", "method"], sort=False)["coverage"].first().unstack()
coverage = coverage.loc[sparseness["sample_size"].sort_values(kind="stable").index.to_flat_index()]
for method, marker in zip(("MD", "QH", "GM", "SG", "exact"), "vs^Do", strict=True):
    axes[0, 0].plot(
        range(1, len(coverage) + 1), coverage[method], marker, markersize=3, label=method
    )
axes[0, 0].axhline(0.95, color="black", linestyle="--", linewidth=1)
axes[0, 0].set(xlabel="table, in order of size", ylabel="coverage of all cells", title="Figure 1")
axes[0, 0].legend(frameon=False, loc="center right", ncols=2)
estimators = {
    "QH": skmhg.QuesenberryHurstInterval(),
    "SG": skmhg.SisonGlazInterval(),
    "FS": skmhg.FitzpatrickScottInterval(),
    "exact": skmhg.ExactInterval(),
}
WidthDisplay.from_estimators(
    estimators, [0.01, 0.49, 0.02, 0.48], [10, 20, 40, 80, 160], ax=axes[0, 1]
)
axes[0, 1].set_title("Shares of 1, 49, 2 and 48%")
MethodDisplay.from_comparison(result, ax=axes[1])
figure.savefig("interval_paper.png")
