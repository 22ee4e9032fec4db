import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import language, networks, quality, queries, rivals, scale, sweeps, training
from benchmarks.comparison import HEADING, Folders, measure

SUBJECTS = {
    "training": training.comparisons,
    "queries": queries.comparisons,
    "quality": quality.comparisons,
    "rivals": rivals.comparisons,
    "sweeps": sweeps.comparisons,
    "scale": scale.comparisons,
    "networks": networks.comparisons,
    "language": language.comparisons,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time starspy beside its peers.")
    parser.add_argument("subjects", nargs="*", help=f"of {', '.join(SUBJECTS)}; by default the first four")
    parser.add_argument("--data", type=Path, help="the folder of the data sets; without it they are generated")
    parser.add_argument("--only", default="", help="measure only the comparisons whose names match this pattern")
    parser.add_argument("--runs", type=int, default=3, help="how often each side runs")
    parser.add_argument("--patience", type=float, default=30, help="seconds after which a side is not run again")
    parser.add_argument("--work", type=Path, help="keep the models and generated files in this folder")
    parser.add_argument("--save", type=Path, help="write the results here, as JSON, for benchmarks.jobs.chart")
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"there is no subject {min(unknown)}")

    with tempfile.TemporaryDirectory() as temporary:
        work = (options.work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        if options.data is None:
            print("No --data: the input is generated, so its scores say little about real text.")
            subprocess.run([sys.executable, "-m", "benchmarks.jobs.generate", "workloads", work], check=True)
        folders, results = Folders((options.data or work).resolve(), work), []
        for subject in options.subjects or list(SUBJECTS)[:4]:
            print(f"\n## {subject}\n\n{HEADING}")
            for comparison in SUBJECTS[subject](folders):
                if re.search(options.only, comparison.name):
                    results.append(result := measure(comparison, options.runs, options.patience))
                    print(result.row(), flush=True)
                    if options.save:
                        options.save.write_text(json.dumps([each.as_dict() for each in results], indent=1))


main()
