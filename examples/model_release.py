"""Label in waves until a model clears its release bar, or fails it. Writes model_release.png."""

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from skmhg import audit_classifier
from skmhg.planning import choose_items, more_items_needed
from skmhg.plot import WaveDisplay

BAR, WAVE_SIZE, MOST_WAVES = 0.92, 100, 20

X, y = make_classification(22_000, n_informative=8, flip_y=0.02, random_state=0)
model = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(X[:2000], y[:2000])
predicted, scores = model.predict(X[2000:]), model.predict_proba(X[2000:])
truth = pd.Series(y[2000:])  # These stand in for the work of labelling.

plan = labels = None
for wave in range(1, MOST_WAVES + 1):
    plan = choose_items(
        predicted, scores, WAVE_SIZE, previous=plan, y_true=labels, random_state=wave
    )
    labels = truth.where(plan["wave"].notna())
    design = {"design": plan, "waves": plan["wave"], "threshold": BAR}
    report = audit_classifier(labels, predicted, metrics="accuracy", **design)
    lower, upper = report.loc[0, ["lower", "upper"]]
    forecast = more_items_needed(report, above=BAR, population_size=len(predicted))
    print(
        f"Wave {wave}: accuracy {lower:.3f} to {upper:.3f}; "
        f"labels still needed: about {forecast['more_items'].item():,.0f}"
    )
    if not lower <= BAR <= upper:
        break

print("Cleared for release." if lower > BAR else "Not cleared.")
print(f"The true accuracy is {(predicted == truth).mean():.3f}.")
display = WaveDisplay.from_predictions(labels, predicted, **design)
display.figure_.savefig("model_release.png")
