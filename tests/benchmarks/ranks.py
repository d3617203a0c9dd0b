"""Leaderboards: false differences, the length of the ranks' ranges, and time."""

import time

import numpy as np
import pandas as pd

from skmhg import rank_models


def equal_models():
    """Count the boards of twelve equal models that show any difference."""
    rng, n_boards = np.random.default_rng(0), 400
    print("| scores | items | boards with a false difference |\n| --- | --- | --- |")
    for name, n_items in (
        ("pass or fail", 400),
        ("shares", 400),
        ("rare large", 100),
        ("clusters", 600),
    ):
        false = 0
        for _ in range(n_boards):
            options, ease = {"bounds": (0, 1)}, rng.beta(2, 2, (n_items, 1))
            if name == "clusters":
                options["clusters"] = np.arange(n_items) // 20
                ease = rng.beta(2, 2, (n_items // 20, 12)).repeat(20, axis=0)
            scores = rng.binomial(10, ease, (n_items, 12)) / 10
            if name == "pass or fail":
                scores = rng.random(scores.shape) < ease
            elif name == "rare large":
                scores = np.maximum(scores / 20, rng.random(scores.shape) < 0.02)
            false += (rank_models(scores, **options)["best_rank"] > 1).any()
        print(f"| {name} | {n_items} | {false / n_boards:.3f} |")


def lengths(folder):
    """Compare the ranks' ranges with those that the overlap of joint intervals gives."""
    print("| board | mean length | by overlap | ratio | ratio of medians |\n|" + " --- |" * 5)
    for name in ("mbpp", "cruxeval"):
        scores = pd.read_csv(folder / f"board_{name}.csv")
        board = rank_models(scores.astype(bool) if name == "mbpp" else scores, bounds=(0, 1))
        ours = board["worst_rank"] - board["best_rank"]
        lower, upper = board[["lower", "upper"]].to_numpy().T
        overlap = ((lower[:, None] <= upper) & (lower <= upper[:, None])).sum(axis=1) - 1
        ratios = ours.mean() / overlap.mean(), ours.median() / np.median(overlap)
        figures = (f"{each:.2f}" for each in (ours.mean(), overlap.mean(), *ratios))
        print(f"| {name} | {' | '.join(figures)} |")


def speed():
    """Time 100 models on 15,000 items."""
    rng = np.random.default_rng(0)
    print("| scores | spread of the means | seconds |\n| --- | --- | --- |")
    for spread in (0.02, 0.3):
        chance = 0.2 + 0.4 * rng.random((15_000, 1)) + spread * rng.random(100)
        for name, scores in (
            ("pass or fail", rng.random(chance.shape) < chance),
            ("any number", rng.beta(4 * chance, 4 * (1 - chance))),
        ):
            start = time.process_time()
            rank_models(scores, bounds=(0, 1))
            print(f"| {name} | {spread} | {time.process_time() - start:.2f} |")


SECTIONS = {"false-ranks": equal_models, "ranks": lengths, "rank-speed": speed}
