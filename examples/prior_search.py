"""Choose a fixed prior by simulated risk, which needs a truth, and by likelihood."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

from skmhg import XYBayes
from skmhg.evaluation import SamplingDesign, cross_simulate, simulate
from skmhg.metrics import get_scorer

population = np.array([[520, 60, 20], [50, 210, 40], [5, 25, 70]])
last_year = np.array([[48, 8, 4], [8, 20, 2], [1, 1, 8]]) / 100
design = SamplingDesign(60, "all")
X, y = simulate(population, design, n_draws=2000, random_state=0)

# These rows all come from one population, so they must not share a learned prior.
model = XYBayes(population_size=1000, pool_tables=False)
grid = {"prior": ["uniform", last_year], "concentration": [3, 10, 30, 100, 300, np.inf]}
by_risk = GridSearchCV(model, grid, scoring=get_scorer("neg_squared_error")).fit(X, y)
by_likelihood = GridSearchCV(model, grid).fit(X)

results = pd.DataFrame(by_risk.cv_results_["params"])
results["prior"] = ["uniform" if isinstance(p, str) else "last year" for p in results["prior"]]
results["risk"] = -by_risk.cv_results_["mean_test_score"]
results["log-likelihood"] = by_likelihood.cv_results_["mean_test_score"]
print(results.round(2).to_string(index=False), end="\n\n")
for name, search in (("risk", by_risk), ("likelihood", by_likelihood)):
    print("Best by {}: {prior}, {concentration:g}".format(name, **results.loc[search.best_index_]))

scores = cross_simulate(model, population, design, n_draws=2000, random_state=0)
risk, error = -scores["mean_test_neg_squared_error"], scores["sem_test_neg_squared_error"]
print(f"The default, which has no last year to go by, has risk {risk:.0f} ± {error:.0f}.")
