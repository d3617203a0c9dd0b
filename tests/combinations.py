"""Random combinations of a design, a question and its options, on tiny and degenerate data."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn import metrics as sk

import skmhg

LISTED = ["random", "strata", "predicted", "clusters", "census", "two phases", "plan"]
ALONE = ["test set", "finite", "sizes", "areas", "some clusters", "n_clusters", "weights"]
OVER_WAVES = ["accuracy", "precision", "recall", "f1", "specificity", "prevalence"]
OVER_WAVES += ["balanced_accuracy", "precision_macro", "recall_macro", "f1_macro"]
METRICS = [*OVER_WAVES, "f1_weighted", "kappa", "mcc", "roc_auc"]
KEYS = ["slice", "threshold", "metric", "label", "model"]


@dataclass
class Case:
    """A call, as `columns` by row and other `options`, and the `population` that it is about."""

    function: str
    design: str
    columns: dict
    options: dict
    population: pd.DataFrame

    @property
    def n_rows(self):
        return len(next(iter(self.columns.values())))

    @property
    def has_floats(self):
        return "y" in self.columns and self.columns["y"].dtype == float

    def but(self, columns=(), **options):
        return replace(self, columns=self.columns | dict(columns), options=self.options | options)

    def run(self, container=np.array):
        """Call the function, and check that its input is left as it was."""
        passed = {name: container(column) for name, column in self.columns.items()}
        arguments = passed | self.options
        if "low" in arguments:
            arguments["bounds"] = arguments.pop("low"), arguments.pop("high")
        if self.function == "rank_models":
            arguments["scores"] = np.column_stack([arguments.pop(n) for n in ("y", "other")])
        if self.design == "plan":
            arguments["design"] = self.options["design"].iloc[self.columns["design"]]
            arguments["design"] = arguments["design"].reset_index(drop=True)
        report = getattr(skmhg, self.function)(**arguments)
        for name, column in passed.items():
            assert pd.Series(list(column)).equals(pd.Series(list(container(self.columns[name]))))
        return report.set_index([key for key in KEYS if key in report])


def draw_case(seed, sizes=(1, 2, 3, 5, 8, 12, 20, 40, 90)):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def codes(n_codes):
        return rng.choice(n_codes, size, p=rng.dirichlet(np.full(n_codes, 2.0)))

    size, n_classes = pick(*sizes), pick(2, 2, 3)
    function = pick(
        *["estimate_mean"] * 5,
        *["audit_classifier", "compare_classifiers"] * 2,
        "audit_thresholds",
        "rank_models",
    )
    n_classes = 2 if function == "audit_thresholds" else n_classes
    true = codes(pick(1, *[n_classes] * 5))
    a, b = (np.where(rng.random(size) < pick(0, 0.3, 1), codes(n_classes), true) for _ in "ab")
    score_a, score_b = (rng.random(size).round(pick(0, 1, 5)) for _ in "ab")
    design, stratum, cluster = (
        pick(*LISTED, *ALONE),
        codes(pick(1, 2, 3)),
        codes(pick(1, 3, 9 + size // 10)),
    )
    on_classes = function in ("audit_classifier", "compare_classifiers")
    if design == "predicted":
        design, stratum = ("predicted", a) if function == "audit_classifier" else ("strata", a)
    if design not in ("strata", "predicted", "sizes", "areas") and not (
        design in ("clusters", "some clusters", "weights") and pick(0, 1)
    ):
        stratum = 0 * stratum
    has_clusters = "clusters" in design or (design == "weights" and pick(0, 1))

    unit = stratum * 100 + cluster if has_clusters else np.arange(size)
    drawn, weight = np.zeros(size, bool), np.ones(size)
    for each in np.unique(stratum):
        units = np.unique(unit[stratum == each])
        n = min(len(units), pick(0, 1, 2, 3, len(units) // 3, len(units) // 2, len(units) // 2, 99))
        n = len(units) if design == "census" else n
        drawn |= np.isin(unit, rng.choice(units, n, replace=False))
        weight[stratum == each] = len(units) / max(n, 1)

    columns, options = {}, {}
    if design in ("strata", "sizes", "areas") or (stratum.any() and design != "predicted"):
        columns["strata"] = stratum
    if has_clusters:
        columns["clusters"] = cluster
    if design == "weights":
        columns["sample_weight"] = weight
    elif design == "plan":
        plan = skmhg.planning.choose_items(a, score_a, max(size // 2, 1), random_state=seed)
        options["design"], columns["design"] = plan, np.arange(size)
        drawn = plan["wave"].notna().to_numpy()
    elif design in ("sizes", "areas"):
        options["stratum_sizes" if design == "sizes" else "stratum_weights"] = dict(
            pd.Series(stratum).value_counts()
        )
    elif design == "n_clusters":
        options["n_clusters"] = len(set(cluster))
    elif design == "two phases":
        options |= {"stratified": False, "population_size": pick(3 * size, np.inf)}
    elif design in (*LISTED, "finite"):
        options["population_size"] = size
        if design in ("random", "predicted"):
            options["stratified"] = design == "predicted"
    has_waves = not has_clusters and design not in ("weights", "plan") and pick(0, 0, 0, 1)
    if has_waves:
        columns["waves"] = np.where(drawn, rng.integers(1, pick(2, 4), size), np.nan)
    labelled = drawn & (rng.random(size) >= pick(*[0] * 8, 0.1, 0.2, 0.5, 1))
    if design != "plan":
        columns["drawn"] = drawn

    def blanked(values):
        return np.where(labelled, values, np.nan if values.dtype.kind == "f" else None)

    population = pd.DataFrame({"true": true, "a": a, "b": b, "sa": score_a, "sb": score_b})
    if function in ("estimate_mean", "rank_models"):
        kind = pick("booleans", "labels", "integers", "numbers", "numbers", "numbers")
        y, other = true == 1, a == 1
        if kind == "labels" and function == "estimate_mean":
            y = np.array(list("pqr"), object)[true]
        elif kind == "integers":
            least = pick(0, 1, -1, -5)
            y, other, options["bounds"] = true + least, a + least, (least, least + n_classes - 1)
        elif kind == "numbers":
            scale, least = (
                pick(1, 1, 1, 1e-90, 1e-12, 1e-4, 1e5, 1e14, 1e90),
                pick(0, 0, -0.5, -3, 1000),
            )
            most = pick(np.ones(size), np.ones(size), 1.0 * rng.integers(0, 4, size))
            y = scale * (least + most * pick(score_a, score_a, score_a, 0.3, 0))
            other, low, high = (
                scale * (least + most * score_b),
                scale * least,
                scale * (least + most),
            )
            if (most != 1).any():
                columns |= {"low": np.full(size, 1.0 * low), "high": high}
            else:
                ends = [(low, high[0])] * 4 + [(low, np.inf), (-np.inf, high[0]), (-np.inf, np.inf)]
                options["bounds"] = ends[0] if has_waves else pick(*ends)
        population["y"], columns["y"] = y, blanked(y)
        if function == "rank_models":
            population["other"], columns["other"] = other, blanked(other)
        else:
            if pick(0, 0, 1):
                columns["proxy"] = pick(score_a, score_b, a == 1)
            if kind != "labels" and pick(0, 0, 0, 1):
                population["below"] = columns["denominator"] = pick(1.0 * b, 0.5 + score_b) * pick(
                    1, 1e-9, 1e9
                )
            elif design not in ("test set", "some clusters") and pick(0, 0, 1):
                options["total"] = True
    else:
        columns["y_true"], options["labels"] = blanked(true), list(range(n_classes))
        names = (
            OVER_WAVES if has_waves else METRICS[: None if n_classes == 2 and on_classes else -1]
        )
        options["metrics"] = list({pick(*names): 0 for _ in range(2)})
        scored = "roc_auc" in options["metrics"]
        if function == "audit_thresholds":
            columns["y_score"], options["thresholds"] = score_a, [pick(0, 0.3), pick(0.5, 2)]
        elif function == "audit_classifier":
            columns |= {"y_pred": a} | ({"y_score": score_a} if scored else {})
        else:
            columns |= {"y_pred_a": a, "y_pred_b": b}
            columns |= {"y_score_a": score_a, "y_score_b": score_b} if scored else {}
    rows = drawn if design in ALONE else np.ones(size, bool)
    if function != "rank_models" and pick(0, 1):
        population["by"] = columns["by"] = pick(codes(2), codes(3), stratum, a)
        if len(set(columns["by"][rows])) > 1 and pick(0, 1):
            options["reference"] = pick(*columns["by"][rows])
    if has_waves and function not in ("rank_models", "audit_thresholds") and pick(0, 0, 1):
        options |= {} if "reference" in options else {"threshold": 0.5, "planned_items": 20}
    options |= {"simultaneous": pick(False, False, True), "confidence_level": pick(0.8, 0.95)}
    return Case(function, design, {k: v[rows] for k, v in columns.items()}, options, population)


def _metric(metric, label, true, predicted, score, labels):
    """Return a metric by scikit-learn, or NaN where it is 0/0."""
    keywords = {"labels": labels, "zero_division": np.nan, "average": None}
    name = {"balanced_accuracy": "recall_macro"}.get(metric, metric).split("_")[0]
    if name in ("precision", "recall", "f1"):
        each = getattr(sk, f"{name}_score")(true, predicted, **keywords)
        if metric == "f1_weighted":
            return np.nan_to_num(each) @ np.bincount(true, minlength=len(labels)) / len(true)
        return each.mean() if label == "all" else each[label]
    if metric == "roc_auc":
        return sk.roc_auc_score(true, score) if true.nunique() == 2 else np.nan
    if metric == "mcc":
        varied = min(true.nunique(), predicted.nunique()) > 1
        return sk.matthews_corrcoef(true, predicted) if varied else np.nan
    if metric == "kappa":
        return sk.cohen_kappa_score(true, predicted)
    return {
        "accuracy": true == predicted,
        "prevalence": true == label,
        "specificity": predicted[true != label] != label,
    }[metric].mean()


def truths(case, report):
    """Return the population's value for each row of a report, or NaN where it has none."""

    def value(row, items):
        if "y" in items:
            y = items["other" if row.get("model") == 1 else "y"]
            y = y == row["label"] if isinstance(y.iloc[0], str) else y
            below = items["below"].sum() if "below" in items else len(y)
            return y.sum() / (1 if case.options.get("total") else below or np.nan)
        of_model = [(items.a, items.sa), (items.b, items.sb)]
        if "threshold" in row:
            of_model[0] = 1 * (items.sa >= row["threshold"]), items.sa
        label, labels = row.get("label", 1), case.options["labels"]
        a, b = (_metric(row["metric"], label, items.true, *each, labels) for each in of_model)
        return b - a if case.function == "compare_classifiers" else a

    def of_row(row, items=case.population):
        if "slice" not in row:
            return value(row, items)
        own, base = items[items.by == row["slice"]], case.options.get("reference")
        return value(row, own) - (0 if base is None else value(row, items[items.by == base]))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.array([of_row(row) for row in report.index.to_frame().to_dict("records")])
