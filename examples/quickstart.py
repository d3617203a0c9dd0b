"""Audit a digit classifier: every prediction is known, but only 300 true labels."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from skmhg import audit_classifier, estimate

images, digits = load_digits(return_X_y=True)
items = pd.DataFrame({"predicted": cross_val_predict(GaussianNB(), images, digits), "true": digits})
labelled = items.sample(300, random_state=0)

report = estimate(
    pd.crosstab(labelled["predicted"], labelled["true"]),
    group_sizes=items["predicted"].value_counts(),
)

# In a real audit the truth is unknown. Here it shows how the estimate did.
report["truth"] = pd.crosstab(items["predicted"], items["true"]).to_numpy().ravel()
report["bounds"] = report["lower"].astype(str) + "-" + report["upper"].astype(str)
report["estimate"] = report["estimate"].round().astype(int)

print(f"Confusion matrix of {len(items):,} digits, estimated from {len(labelled)} labels")
print("The 95% bounds hold for all 100 cells at once.\n")
print(f"{'predicted':<9}{'true:':>9}", *(f"{digit:>7}" for digit in np.unique(digits)))
for predicted, cells in report.groupby("group"):
    for name, line in ((predicted, "estimate"), ("", "bounds"), ("", "truth")):
        print(f"{name:<9}{line:>9}", *(f"{value:>7}" for value in cells[line]))
    print()
covered = report["truth"].between(report["lower"], report["upper"])
print(f"{covered.sum()} of {len(covered)} true counts lie within their bounds.")

accuracy = audit_classifier(labelled["true"], items["predicted"]).iloc[0]
print("Accuracy {estimate:.3f} ({lower:.3f} to {upper:.3f});".format(**accuracy), end=" ")
print(f"in truth {(items['predicted'] == items['true']).mean():.3f}.")
