"""Times Tepal and its peers side by side, and prints the ratios as a Markdown table."""

import argparse
import os
from importlib import import_module
from statistics import geometric_mean

GROUPS = (
    "training",
    "prediction",
    "interfaces",
    "reading",
    "report",
    "serving",
    "scaling",
    "features",
    "shapes",
)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS, help=f"of: {', '.join(GROUPS)}")
    parser.add_argument("-k", default="", metavar="TEXT", help="only work with this in its name")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its imports

    from benchmarks.race import duration, run
    from tepal.engine import host

    print(f"{host.CPU}, {host.LANES} lanes, {host.default_threads()} cores")
    for group in options.groups:
        print(f"\n| {group} | Tepal | fastest peer | ratio |\n|---|---|---|---|")
        ratios = []
        for name, prepare in import_module(f"benchmarks.{group}").races().items():
            if options.k in name:
                ours, peer, theirs = run(prepare())
                ratios.append(theirs / ours)
                row = f"{name} | {duration(ours)} | {peer}, {duration(theirs)} | {ratios[-1]:.1f}×"
                print(f"| {row} |", flush=True)
        if len(ratios) > 1:
            print(f"| geometric mean | | | {geometric_mean(ratios):.1f}× |")


if __name__ == "__main__":
    main()
