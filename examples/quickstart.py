"""Audit a digit classifier: every prediction is known, but only 300 true labels."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_predict

from skmhg import audit_classifier
from skmhg.planning import choose_items, labels_for_width

images, digits = load_digits(return_X_y=True)
model = LogisticRegression(max_iter=1000)
scores = cross_val_predict(model, images / 5, digits, method="predict_proba")
predicted = scores.argmax(axis=1)

# Choose 300 items and label them. The data set's own labels stand in for that work.
plan = choose_items(predicted, scores, 300, random_state=0)
labels = np.where(plan["wave"].notna(), digits, np.nan)
report = audit_classifier(labels, predicted, design=plan, metrics="accuracy")

# In a real audit the truth is unknown. Here it shows how the estimate did.
report["truth"] = accuracy_score(digits, predicted)
print(f"From 300 labels of {len(digits):,} digits, with 95% confidence:\n")
print(report[["metric", "estimate", "lower", "upper", "truth"]].round(3).to_string(index=False))

width = (report["upper"] - report["lower"]).item()
needed = labels_for_width(predicted, scores, width, stratified=False)
print(f"\nRandom labels need about {needed} for this width, so {needed - 300} labels were saved.")
