"""Run the benchmarks: python tests/benchmarks [SECTION ...] [--data FOLDER]."""

import argparse
import platform
from importlib import import_module
from importlib.metadata import version
from inspect import signature
from pathlib import Path

# Each module lists its own sections; those that take an argument need the data folder.
SECTIONS = {}
for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    SECTIONS |= getattr(import_module(path.stem), "SECTIONS", {})
NEED_DATA = {name for name, section in SECTIONS.items() if signature(section).parameters}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
parser.add_argument("--data", type=Path, help="the folder that docs/benchmarks.md describes")
arguments = parser.parse_args()
available = [name for name in SECTIONS if arguments.data or name not in NEED_DATA]
if unknown := set(arguments.sections) - set(available):
    parser.error(f"unknown, or in need of --data: {', '.join(sorted(unknown))}")

packages = "numpy", "scipy", "pandas", "scikit-learn", "statsmodels"
print(f"Python {platform.python_version()},", ", ".join(f"{p} {version(p)}" for p in packages))
for name in arguments.sections or available:
    print(f"\n## {name}")
    SECTIONS[name](*[arguments.data] * (name in NEED_DATA))
