import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# For each example, a part of what it prints and the pictures that it writes.
EXPECTED = {
    "bayes_paper": ("beyond the theorem: 43", ["bayes_paper.png"]),
    "election_margin": ("Ada's win is confirmed", ["election_margin.png"]),
    "interval_paper": ("0.205 0.848", ["interval_paper.png"]),
    "judge": ("Swahili", ["judge.png"]),
    "label_audit": (
        "prevalence",
        ["budget.png", "confusion.png", "label_audit.png", "thresholds.png"],
    ),
    "leaderboard": ("worst_rank", ["ranks.png"]),
    "model_release": ("Cleared for release", ["model_release.png"]),
    "prior_search": ("Best by risk: last year", []),
    "quickstart": ("labels were saved", []),
    "small_areas": ("with the covariate: 0.00", ["small_areas.png"]),
}


def run(name, folder, *arguments):
    command = [sys.executable, "-W", "error", ROOT / "examples" / f"{name}.py", *arguments]
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/*.py")))
def test_example(name, tmp_path):
    text, pictures = EXPECTED[name]
    assert text in run(name, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == pictures


def test_the_papers_examples_read_a_folder(tmp_path):
    (tmp_path / "sparse_trials.csv").write_text("table,a,b,c,d\n01,0,9,2,7\n1,4,0,0,3\n")
    assert "trials" in run("interval_paper", tmp_path, tmp_path)
    records = "table,group,category,count\nt,a,a,500\nt,a,b,20\nt,b,b,400\n"
    (tmp_path / "pop_clf_cifar10.csv").write_text(records)
    assert "K = 920" in run("bayes_paper", tmp_path, tmp_path)
