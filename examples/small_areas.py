"""Many small areas borrow strength from each other. Writes small_areas.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from skmhg import ExactInterval, Tabulator, XYBayes
from skmhg.metrics import squared_error
from skmhg.plot import IntervalDisplay

# Made-up districts of 300 to 3,000 homes. Each home's tenure is on record; its heating is not.
rng = np.random.default_rng(0)
tenures, fuels = np.array(["owned", "rented"]), np.array(["electric", "gas", "wood"])
usual = np.array([0.12, 0.40, 0.08, 0.22, 0.16, 0.02])
truth = rng.multinomial(rng.integers(300, 3000, 200), rng.dirichlet(60 * usual, 200))
district, tenure, fuel = np.unravel_index(
    np.repeat(np.arange(truth.size), truth.ravel()), (200, 2, 3)
)
homes = pd.DataFrame({"district": district, "tenure": tenures[tenure], "fuel": fuels[fuel]})
visited = homes.groupby("district").sample(15, random_state=0).index
homes["fuel"] = homes["fuel"].where(homes.index.isin(visited))

tabulator = Tabulator(table="district", group="tenure", category="fuel", missing="unsampled")
raw = make_pipeline(tabulator, ExactInterval(population_size="population_size")).fit(homes)
pooled = make_pipeline(tabulator, XYBayes(population_size="population_size")).fit(homes)
print("Learned prior:", pooled[-1].prior_.round(3), sep="\n")

figure, axes = plt.subplots(1, 3, figsize=(12, 3.9), layout="constrained")
sizes = truth.sum(axis=1, keepdims=True)
for ax, name, model in ((axes[0], "raw", raw), (axes[1], "pooled", pooled)):
    shares = model.predict(homes) / sizes
    error = squared_error(truth / sizes, shares)
    print(f"Squared error of the shares, {name}: {error:.4f}")
    ax.plot(truth / sizes, shares, ".", color="C0", alpha=0.35, markersize=4)
    ax.axline((0, 0), slope=1, color="black", linewidth=0.8)
    ax.set(title=f"{name}: squared error {error:.3f}", xlim=(0, 0.7), ylim=(-0.01, 0.7))
    ax.set(xlabel="true share of a district's homes", ylabel="estimated share")
IntervalDisplay.from_estimator(pooled, homes, table=0, truth=truth[0], ax=axes[2])
axes[2].set_title("first district", loc="left")
axes[2].set_xlabel("homes (95% credible intervals)")
figure.savefig("small_areas.png")
