"""A label audit from plan to sample to report, and its pictures.

Writes budget.png, label_audit.png, thresholds.png and confusion.png.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import cross_val_predict

from skmhg import audit_classifier, audit_thresholds, estimate
from skmhg.planning import choose_items, draw_sample, labels_for_width, plan_audit
from skmhg.plot import BudgetDisplay, IntervalDisplay, TableDisplay, ThresholdDisplay

images, digits = load_digits(return_X_y=True)
model = LogisticRegression(max_iter=1000)
scores = cross_val_predict(model, images / 5, digits, method="predict_proba")
predicted = scores.argmax(axis=1)

# Plan: the F1 averaged over the digits, to within ±0.02.
aim = {"metric": "f1_macro"}
n_labels = labels_for_width(predicted, scores, 0.04, n_draws=10, **aim)
print(f"Label {n_labels} of {len(digits):,} items.\n")
budgets = [200, 400, 800, 1200]
forecast = BudgetDisplay.from_scores(predicted, scores, budgets, n_draws=10, **aim)
forecast.figure_.savefig("budget.png")

# Choose, and label. The data set's own labels stand in for that work.
plan = choose_items(predicted, scores, n_labels, random_state=0, **aim)
labels = np.where(plan["wave"].notna(), digits, np.nan)

metrics = ["f1_macro", "precision", "recall", "f1", "prevalence"]
report = audit_classifier(labels, predicted, design=plan, metrics=metrics)
precision, recall, f1, support = precision_recall_fscore_support(digits, predicted, average=None)
truth = np.hstack([f1.mean(), precision, recall, f1, support / len(digits)])
print(report.assign(truth=truth).round(3).to_string(index=False))
IntervalDisplay.from_report(report, truth=truth).figure_.savefig("label_audit.png")

# The same labels also judge a detector of eights, at every threshold on that digit's score.
is_eight = np.where(np.isnan(labels), np.nan, labels == 8)
curve = audit_thresholds(is_eight, scores[:, 8], np.arange(1, 10) / 10, design=plan)
ThresholdDisplay.from_report(curve).figure_.savefig("thresholds.png")

# Joint bounds on the whole confusion matrix need a sample that is random within each class.
items = pd.DataFrame({"predicted": predicted, "true": digits})
sizes = items["predicted"].value_counts().sort_index()
sample = draw_sample(items, plan_audit(0.05, sizes, 0.9), group="predicted", random_state=0)
cells = estimate(pd.crosstab(sample["predicted"], sample["true"]), group_sizes=sizes)
display = TableDisplay.from_report(cells)
display.ax_.set(xlabel="true digit", ylabel="predicted digit")
display.figure_.savefig("confusion.png")
