"""Many small areas borrow strength from each other and from a covariate. Writes small_areas.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skmhg import Tabulator, XYBayes, estimate_ratio, predict_sum
from skmhg.plot import IntervalDisplay

# Made-up districts of 300 to 3,000 homes. Each home's tenure is on record; its heating is not.
# Far from town, fewer homes have gas and more burn wood.
rng = np.random.default_rng(0)
tenures, fuels = np.array(["owned", "rented"]), np.array(["electric", "gas", "wood"])
usual = np.array([0.12, 0.40, 0.08, 0.22, 0.16, 0.02])
distance = np.sort(rng.uniform(0, 40, 200))
logits = np.log(usual) + np.outer(distance - 20, [0, -0.04, 0.05] * 2)
shares = softmax(logits + rng.normal(0, 0.15, logits.shape), axis=1)
truth = rng.multinomial(rng.integers(300, 3000, 200), shares)
district, tenure, fuel = np.unravel_index(
    np.repeat(np.arange(truth.size), truth.ravel()), (200, 2, 3)
)
homes = pd.DataFrame({"district": district, "tenure": tenures[tenure], "fuel": fuels[fuel]})
homes["km_to_town"] = distance[district]
visited = homes.groupby("district").sample(15, random_state=0).index
homes["fuel"] = homes["fuel"].where(homes.index.isin(visited))

tabulator = Tabulator(
    table="district",
    group="tenure",
    category="fuel",
    missing="unsampled",
    covariates=["km_to_town"],
)
pipeline = make_pipeline(tabulator, XYBayes(population_size="population_size"))
# The score is the likelihood of the districts held out, so the search needs no truth.
search = GridSearchCV(pipeline, {"xybayes__covariates": [None, ["km_to_town"]]}, cv=GroupKFold(3))
search.fit(homes, groups=homes["district"])
print("Best covariates:", search.best_params_["xybayes__covariates"])
print("Change in the log share per km:", search.best_estimator_[-1].coef_.round(3), sep="\n")

wood = {"share of homes that burn wood": "wood"}
rows = tabulator.fit_transform(homes)
reports = {
    "from its own sample": estimate_ratio(rows, wood, ..., per="table"),
    "pooled": predict_sum(pipeline.fit(homes), homes, wood, denominator=...),
    "with the covariate": predict_sum(search, homes, wood, denominator=...),
}
true_shares = (truth[:, 2] + truth[:, 5]) / truth.sum(axis=1)
figure, axes = plt.subplots(1, 3, figsize=(10, 5.5), sharex=True, layout="constrained")
for ax, (name, report) in zip(axes, reports.items(), strict=True):
    error = ((report["estimate"] - true_shares) ** 2).mean()
    print(f"Mean squared error of the shares, {name}: {error:.4f}")
    IntervalDisplay(report[::8], truth=true_shares[::8]).plot(ax, xscale="linear")
    ax.set_title(name, loc="left")
    ax.get_legend().remove()
axes[0].set_ylabel("every eighth district, by distance from town")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
figure.savefig("small_areas.png")

total = predict_sum(search, homes, "wood", per=None).iloc[0]
print(
    "In all, {estimate:,.0f} homes burn wood ({lower:,.0f} to {upper:,.0f});".format(**total),
    f"truly {truth[:, [2, 5]].sum():,}.",
)
