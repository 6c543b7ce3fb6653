"""Time a built `tensorlift` beside the peers, in one run: speed-up over the fastest peer of each case.

    compare.py target/release/tensorlift --sizes 65536 --workloads 'soft*' gelu --peers jax ort

Timings drift, so the engine is timed again before each of the first four peers. So are the Rust loops, which are its
closest rivals. The best time of each side counts.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import peers
import safetensors
import safetensors.numpy
from peer_adapters import PEERS
from peer_expr import DTYPES, make_inputs, reference, trace
from workloads import OTHERS, WORKLOADS, Workload

Key = tuple[str, int]
MOST_PASSES = 4
SETS = {"headline": WORKLOADS, "others": OTHERS}
RUST_PEERS = Path(__file__).parent.parent / "rust-peers/target/release/peers"


def rust_rows(names: Sequence[str], sizes: Sequence[int], threads: int, *options: str) -> Iterator[peers.Row]:
    """The timings of the Rust peers, which know only the headline workloads."""
    if names:
        line = [
            str(RUST_PEERS),
            "--threads",
            str(threads),
            "--workloads",
            *names,
            "--sizes",
            *map(str, sizes),
            *options,
        ]
        cores = sorted(os.sched_getaffinity(0))[-threads:]
        output = subprocess.check_output(line, text=True, preexec_fn=lambda: os.sched_setaffinity(0, cores))
        yield from map(json.loads, output.splitlines())


def limit_rows(sizes: Sequence[int], threads: int) -> Iterator[peers.Row]:
    """The timings of a plain copy and a plain read of `f32` elements, which bound the cases that wait on memory."""
    for _ in range(MOST_PASSES):
        yield from rust_rows(["copy", "read"], sizes, threads)


def measure(binary: str, w: Workload, size: int, threads: int, backend: str) -> peers.Row:
    """One timing, after checking the result. The engine gets the same cores and allocator settings as the peers."""
    inputs, cores = make_inputs(w, size), sorted(os.sched_getaffinity(0))[-threads:]
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.safetensors"), Path(folder, "out.safetensors")
        safetensors.numpy.save_file(inputs, source)

        def call(*command: str) -> str:
            line = [binary, *command, "-i", str(source), "--backend", backend, "--threads", str(threads), "--", w.expr]
            return subprocess.run(
                line,
                check=True,
                capture_output=True,
                text=True,
                env=peers.environment(threads, folder),
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
            ).stdout

        if max(x.size for x in inputs.values()) <= peers.CHECK_UP_TO:
            call("eval", "-o", str(result))
            saved = sorted(safetensors.deserialize(result.read_bytes()))
            got = [np.frombuffer(t["data"], DTYPES[t["dtype"].lower()]).reshape(t["shape"]) for _, t in saved]
            dtypes = [out.dtype for out in trace(w, inputs)[1]]
            if [x.dtype for x in got] != dtypes or not peers.accuracy(got, reference(w, inputs))["correct"]:
                raise ValueError("wrong result")
        return dict(json.loads(call("bench", "--json"))[0])


def compare(
    binary: str,
    workloads: Sequence[Workload],
    sizes: Sequence[int],
    names: Sequence[str],
    threads: int = 1,
    backend: str = "auto",
) -> Iterator[tuple[Key, peers.Row | None, peers.Row | None]]:
    """Each case with the engine's best row (None if it failed) and the fastest correct peer's."""
    cases = {(w.name, size if w.scales else 0): (w, size) for size in sizes for w in workloads}
    ours: dict[Key, list[peers.Row]] = {key: [] for key in cases}
    theirs: dict[Key, list[peers.Row]] = {key: [] for key in cases}
    failed: set[Key] = set()
    known = [w.name for w in workloads if w in WORKLOADS and "rust" in names]
    for turn, name in enumerate(names):
        for key, (w, size) in cases.items() if turn < MOST_PASSES else ():
            try:
                ours[key].append(measure(binary, w, size, threads, backend))
            except (subprocess.CalledProcessError, ValueError) as error:
                failed.add(key)
                print(f"{key}: {getattr(error, 'stderr', error)}".strip(), file=sys.stderr)
        rows = list(rust_rows(known, sizes, threads, "--peers", "loop", "rten") if turn < MOST_PASSES - 1 else ())
        rows += rust_rows(known, sizes, threads) if name == "rust" else peers.run(name, workloads, sizes, threads)
        for row in rows:
            if "ns" in row and row.get("correct", True):
                theirs.get((row["workload"], row["size"]), []).append(row)
    for key in cases:
        best = None if key in failed else min(ours[key], key=lambda r: r["run_ns"])
        yield key, best, min(theirs[key], key=lambda r: r["ns"], default=None)


def report(results: Iterator[tuple[Key, peers.Row | None, peers.Row | None]]) -> dict[int, list[float]]:
    """Print the table, and return the speed-ups by size. A failed case counts as 0."""
    gains: dict[int, list[float]] = {}
    print(
        f"{'workload':22} {'size':>9} {'ours us':>10} {'peer us':>10} {'speed-up':>8} {'compile ms':>10}  fastest peer"
    )
    for (name, size), ours, peer in results:
        if ours and peer:
            gains.setdefault(size, []).append(peer["ns"] / ours["run_ns"])
            print(
                f"{name:22} {size:9} {ours['run_ns'] / 1e3:10.2f} {peer['ns'] / 1e3:10.2f} {gains[size][-1]:8.2f} "
                f"{ours['compile_ns'] / 1e6:10.2f}  {peer['peer']} {peer['variant']}"
            )
        elif ours:
            print(f"{name:22} {size:9} no peer ran it")
        else:
            gains.setdefault(size, []).append(0.0)
            print(f"{name:22} {size:9} FAILED")
    for size, values in gains.items():
        print(f"size {size or 'fixed'}: geometric mean {geometric_mean(values):.2f}, worst {min(values):.2f}")
    return gains


def geometric_mean(values: Sequence[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values))) if min(values) > 0 else 0.0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--peers", nargs="+", choices=[*PEERS, "rust"], default=[*PEERS, "rust"])
    parser.add_argument("--set", choices=SETS, default="headline")
    parser.add_argument("--json", type=Path, help="append a line for each case, for publish.py")
    parser.add_argument("--workloads", nargs="+", default=["*"], metavar="GLOB")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1 << 16, 1 << 20, 1 << 24])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--backend", default="auto")
    args = parser.parse_args()
    workloads = [w for w in SETS[args.set] if any(fnmatch(w.name, glob) for glob in args.workloads)]
    results = list(compare(args.binary, workloads, args.sizes, args.peers, args.threads, args.backend))
    gains = report(iter(results))
    if args.json:
        with args.json.open("a") as lines:
            for row in limit_rows(args.sizes, args.threads) if "rust" in args.peers else ():
                print(json.dumps({"limit": row}), file=lines)
            for (name, size), ours, peer in results:
                case = {"workload": name, "size": size, "threads": args.threads, "ours": ours, "peer": peer}
                print(json.dumps(case), file=lines)
    return int(not gains or any(min(values) == 0 for values in gains.values()))


if __name__ == "__main__":
    sys.exit(main())
