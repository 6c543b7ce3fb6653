"""Turn the lines of `compare.py --json` into the tables and the chart of docs/performance.md.

publish.py results.jsonl docs/speedup.svg
"""

import json
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from compare import SETS, geometric_mean

Case = dict[str, Any]

# What is read and written for each element.
BYTES = {"copy": 8, "read": 4, "add": 12, "axpby": 12, "hash_i32": 8, "sum": 4, "column_sum": 4}
BOUND_BY = {"copy": ("add", "axpby", "hash_i32"), "read": ("sum", "column_sum")}


def gain(case: Case) -> float:
    return float(case["peer"]["ns"] / case["ours"]["run_ns"])


def column_name(size: int, threads: int) -> str:
    count = {0: "Fixed size", 1 << 10: "1 Ki", 1 << 16: "64 Ki", 1 << 20: "1 Mi", 1 << 24: "16 Mi"}.get(
        size, f"{size:,}"
    )
    return count if threads == 1 else f"{count}, {threads} threads"


def by_column(cases: Sequence[Case]) -> dict[str, dict[str, Case]]:
    columns: dict[str, dict[str, Case]] = {}
    for case in sorted(cases, key=lambda case: (case["threads"], case["size"])):
        columns.setdefault(column_name(case["size"], case["threads"]), {})[case["workload"]] = case
    return columns


def table(cases: Sequence[Case]) -> str:
    """Each cell is the speed-up over the fastest peer, and that peer's name."""
    columns = by_column(cases)
    lines = [["Workload", *columns], ["---"] * (len(columns) + 1)]
    for name in dict.fromkeys(case["workload"] for case in cases):
        cells = (column.get(name) for column in columns.values())
        lines.append([name, *(f"{gain(case):.2f} {case['peer']['peer']}" if case else "" for case in cells)])
    means = (geometric_mean([gain(case) for case in column.values()]) for column in columns.values())
    lines.append(["**Geometric mean**", *(f"**{mean:.2f}**" for mean in means)])
    return markdown(lines)


def bandwidth_table(cases: Sequence[Case], limits: Sequence[Case]) -> str:
    """For the cases that wait on memory: our GB/s, and their share of a plain copy's or read's."""
    columns = by_column(cases)

    def limit(name: str, column: str) -> float:
        rows = [row for row in limits if row["workload"] == name and column_name(row["size"], row["threads"]) == column]
        return max(float(BYTES[name] * row["size"] / row["ns"]) for row in rows)

    lines = [["GB/s", *columns], ["---"] * (len(columns) + 1)]
    for bound, names in BOUND_BY.items():
        lines.append([f"**A plain {bound}**", *(f"**{limit(bound, column):.0f}**" for column in columns)])
        for name in names:
            speeds = {
                label: BYTES[name] * it[name]["size"] / it[name]["ours"]["run_ns"] for label, it in columns.items()
            }
            lines.append(
                [name, *(f"{speed:.0f} ({speed / limit(bound, label):.0%})" for label, speed in speeds.items())]
            )
    return markdown(lines)


def markdown(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(cases: Sequence[Case], path: Path) -> None:
    names = list(dict.fromkeys(case["workload"] for case in cases))
    figure, axes = plt.subplots(figsize=(7.5, 6.5), layout="constrained")
    for (label, column), marker in zip(by_column(cases).items(), "osD^v<>", strict=False):
        axes.scatter(
            [gain(case) for case in column.values()], list(map(names.index, column)), label=label, marker=marker
        )
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.set_xlabel("Speed-up over the fastest peer of each case, on one thread")
    axes.legend(title="Elements")
    plt.rcParams["svg.fonttype"] = "none"
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    lines, picture = map(Path, sys.argv[1:])
    rows = [json.loads(line) for line in lines.read_text().splitlines()]
    cases = [row for row in rows if "limit" not in row]
    if missing := [case["workload"] for case in cases if not (case["ours"] and case["peer"])]:
        sys.exit(f"one side has no time for {', '.join(missing)}")
    limits = [row["limit"] for row in rows if "limit" in row]
    for title, workloads in SETS.items():
        for scales in (True, False):
            names = {w.name for w in workloads if w.scales == scales}
            chosen = [case for case in cases if case["workload"] in names]
            if chosen:
                print(f"{title}\n\n{table(chosen)}\n")
            if chosen and scales and title == "headline":
                alone = [case for case in chosen if case["threads"] == 1]
                chart(alone, picture)
                print(bandwidth_table([case for case in alone if case["size"] >= 1 << 16], limits), end="\n\n")
                compiles = [case["ours"]["compile_ns"] / 1e6 for case in alone]
                print(f"Compiling: median {statistics.median(compiles):.2f} ms, at most {max(compiles):.2f} ms\n")


if __name__ == "__main__":
    main()
