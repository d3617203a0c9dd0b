"""A label audit from plan to sample to report. Writes label_audit.png and confusion.png."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from skmhg import audit_classifier, estimate
from skmhg.planning import draw_sample, plan_audit
from skmhg.plot import IntervalDisplay, TableDisplay

images, digits = load_digits(return_X_y=True)
items = pd.DataFrame({"predicted": cross_val_predict(GaussianNB(), images, digits)})
sizes = items["predicted"].value_counts().sort_index()

# Plan: accuracy to within ±0.035, if about 80% of the predictions are right.
plan = plan_audit(0.07, sizes, expected_precision=0.8)
print(f"Label {plan.sum()} of {len(items):,} items, by predicted class: {plan.to_dict()}\n")

# Sample, and label. The data set's own labels stand in for that work.
sample = draw_sample(items, plan, group="predicted", random_state=0)
sample["true"] = digits[sample.index]

report = audit_classifier(sample["true"], items["predicted"])
*scores, support = precision_recall_fscore_support(digits, items["predicted"], average=None)
truth = np.hstack([(digits == items["predicted"]).mean(), *scores, support / len(items)])
print(report.assign(truth=truth).round(3).to_string(index=False))

IntervalDisplay.from_report(report, truth=truth).figure_.savefig("label_audit.png")
cells = estimate(pd.crosstab(sample["predicted"], sample["true"]), group_sizes=sizes)
display = TableDisplay.from_report(cells)
display.ax_.set(xlabel="true digit", ylabel="predicted digit")
display.figure_.savefig("confusion.png")
