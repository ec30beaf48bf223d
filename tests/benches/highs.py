"""Times `backstay allocate` and HiGHS in turn on OR-Library files, each to a proven optimum.

    pip install highspy
    python tests/benches/highs.py target/release/backstay FILE...

Both run on one thread and are timed in CPU-seconds. Backstay's time is its whole process, with
reading the file. That of HiGHS is the solve alone, on the strong formulation.
"""

import argparse
import json
import resource
import statistics
import subprocess
import time
from pathlib import Path

import highspy
import numpy as np

BACKSTAY_RUNS = 5
TOLERANCE = 1e-9


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_backstay(binary: Path, file: Path) -> tuple[float, float]:
    """The optimum, and the time that it took."""
    started = children_seconds()
    command = [binary.resolve(), "allocate", file, "--format", "orlib", "--json"]
    answer = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    if not answer["proven"]:
        raise SystemExit(f"{file}: Backstay did not prove its answer")
    return answer["cost"], children_seconds() - started


def programme(file: Path) -> highspy.HighsLp:
    """Each client is served in full, and only by sites that hold a copy."""
    words = file.read_text().split()
    sites, clients = int(words[0]), int(words[1])
    fixed = np.array(words[3 : 2 + 2 * sites : 2], dtype=float)
    costs = np.array(words[2 + 2 * sites :], dtype=float).reshape(clients, sites + 1)[:, 1:]
    pairs = np.arange(sites * clients)

    lp = highspy.HighsLp()
    lp.num_col_, lp.num_row_ = sites + pairs.size, clients + pairs.size
    lp.col_cost_ = np.concatenate([fixed, costs.ravel()])
    lp.col_lower_, lp.col_upper_ = np.zeros(lp.num_col_), np.ones(lp.num_col_)
    kinds = highspy.HighsVarType
    lp.integrality_ = [kinds.kInteger] * sites + [kinds.kContinuous] * pairs.size
    lp.row_lower_ = np.concatenate([np.ones(clients), np.full(pairs.size, -highspy.kHighsInf)])
    lp.row_upper_ = np.concatenate([np.ones(clients), np.zeros(pairs.size)])
    matrix = lp.a_matrix_
    matrix.format_ = highspy.MatrixFormat.kRowwise
    link_starts = pairs.size + 2 * np.arange(pairs.size + 1)
    matrix.start_ = np.concatenate([sites * np.arange(clients), link_starts])
    links = np.column_stack([pairs % sites, sites + pairs]).ravel()
    matrix.index_ = np.concatenate([sites + pairs, links])
    matrix.value_ = np.concatenate([np.ones(pairs.size), np.tile([-1.0, 1.0], pairs.size)])
    return lp


def run_highs(file: Path) -> tuple[float, float]:
    """The optimum, and the time that it took."""
    highs = highspy.Highs()
    for option, value in [("output_flag", False), ("threads", 1), ("mip_rel_gap", TOLERANCE)]:
        highs.setOptionValue(option, value)
    highs.passModel(programme(file))
    started = time.process_time()
    highs.run()
    seconds = time.process_time() - started
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        raise SystemExit(f"{file}: HiGHS did not prove its answer")
    return highs.getObjectiveValue(), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("backstay", type=Path, help="a release build of the binary")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    print(f"{'file':14}{'optimum':>16}{'Backstay':>10}{'HiGHS':>10}{'ratio':>8}")
    for file in arguments.files:
        runs = [run_backstay(arguments.backstay, file) for _ in range(BACKSTAY_RUNS)]
        cost, ours = runs[0][0], statistics.median(seconds for _, seconds in runs)
        their_cost, theirs = run_highs(file)
        if abs(cost - their_cost) > 10 * TOLERANCE * cost:
            raise SystemExit(f"{file}: Backstay gives {cost}, and HiGHS {their_cost}")
        print(f"{file.stem:14}{cost:16.3f}{ours:10.4f}{theirs:10.3f}{theirs / ours:8.1f}", flush=True)


if __name__ == "__main__":
    main()
