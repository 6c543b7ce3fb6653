"""Time the competing CPU tensor systems on workloads.py.

    peers.py --threads 1 2 --json all.json
    peers.py --peers jax ort --workloads 'soft*' gelu --sizes 65536
    peers.py --show all.json

Each (peer, thread count) runs in its own process, pinned to that many cores. The JSON keeps every
variant of a peer; the table shows each peer's fastest correct one.
"""

import argparse
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from peer_adapters import PEERS, Unsupported
from peer_expr import DTYPES, as_tuple, make_inputs, reference
from workloads import SIZES, WORKLOADS, Input, Workload, vec

Row = dict[str, Any]

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
ROUNDS, ROUND_SECONDS, BATCH_SECONDS = 5, 0.02, 2e-4
CHECK_UP_TO = 1 << 21  # larger outputs are not compared with the reference, to save time
WARM_UP = Workload("startup", "x*x - x", dict(x=vec()))  # takes the imports and one-time set-up


def steady_state(call: Callable[[], Any], clock: Callable[[], float]) -> Row:
    """The best of ROUNDS medians of the time per call, with evidence of what else went on."""
    call()
    start = clock()
    call()
    batch = range(max(1, int(BATCH_SECONDS / (clock() - start))))
    medians, calls = [], 0
    faults, cpu, wall = resource.getrusage(resource.RUSAGE_SELF).ru_minflt, time.process_time(), time.perf_counter()
    for _ in range(ROUNDS):
        samples: list[float] = []
        while len(samples) < 3 or sum(samples) < ROUND_SECONDS:
            start = clock()
            for _ in batch:
                call()
            samples.append(clock() - start)
            if samples[-1] > 5 * ROUND_SECONDS:
                break  # one call this slow is its own average
        medians.append(statistics.median(samples) / len(batch))
        calls += len(samples) * len(batch)
    return {
        "ns": min(medians) * 1e9,
        "spread": max(medians) / min(medians),
        "cores_used": (time.process_time() - cpu) / (time.perf_counter() - wall),
        "faults_per_call": (resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults) / calls,
    }


def to_numpy(x: Any) -> np.ndarray:
    return x.float().numpy().astype(DTYPES["bf16"]) if str(x.dtype) == "torch.bfloat16" else np.asarray(x)


def accuracy(got: Sequence[np.ndarray], want: Sequence[np.ndarray]) -> Row:
    """The largest absolute error, the largest in ulps of the exact value, and a loose verdict."""
    max_abs, max_ulp, correct = 0.0, 0.0, True
    for g, exact in zip(got, want, strict=True):
        error = np.abs(g.astype(np.float64) - exact)
        ulp, tolerance = 1.0, 0.0
        if g.dtype.kind not in "iub":
            info = ml_dtypes.finfo(g.dtype)
            ulp = np.ldexp(float(info.eps), np.frexp(np.maximum(np.abs(exact), float(info.tiny)))[1] - 1)
            tolerance = math.sqrt(info.eps) * np.abs(exact).max()
        max_abs, max_ulp = max(max_abs, float(error.max())), max(max_ulp, float((error / ulp).max()))
        correct &= g.shape == np.shape(exact) and bool(error.max() <= tolerance)
    return {"max_abs": max_abs, "max_ulp": max_ulp, "correct": correct}


def measure(peer: str, w: Workload, size: int, threads: int, clock: str) -> Iterator[Row]:
    """One row for each of the peer's variants, timed in this process."""
    inputs, want = make_inputs(w, size), None
    key = {
        "workload": w.name,
        "size": size if w.scales else 0,
        "elements": max(x.size for x in inputs.values()),
        "peer": peer,
        "threads": threads,
        "clock": clock,
    }
    try:
        start = time.perf_counter()
        for variant, call in PEERS[peer](w, inputs, threads):
            call()
            row = key | {"variant": variant, "first_call_ms": (time.perf_counter() - start) * 1e3}
            row |= steady_state(call, CLOCKS[clock])
            got = as_tuple(call())
            if math.prod(got[0].shape) <= CHECK_UP_TO:
                want = want or reference(w, inputs)
                row |= accuracy([to_numpy(x).copy() for x in got], want)
            del got
            yield row
            start = time.perf_counter()
    except Unsupported as error:
        yield key | {"unsupported": str(error)[:200]}
    except Exception as error:  # one broken case must not lose the rest of the run
        yield key | {"error": f"{type(error).__name__}: {error}"[:400]}


def worker(job: Row) -> None:
    """Print one JSON row a line."""
    workloads = [Workload(**w | {"inputs": {k: Input(**i) for k, i in w["inputs"].items()}}) for w in job["workloads"]]
    cases = [(w, size) for w in workloads for size in job["sizes"][: None if w.scales else 1]]
    for w, size in [(WARM_UP, 64), *cases]:
        for row in measure(job["peer"], w, size, job["threads"], job["clock"]):
            print(json.dumps(row), flush=True)


def environment(threads: int, cache: str) -> dict[str, str]:
    """The worker's environment: a fixed thread count, no page faults, a cold compiler cache."""
    env = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    env |= {f"{lib}_NUM_THREADS": str(threads) for lib in ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR")}
    return env | {
        # MALLOC_MMAP_THRESHOLD_ stops at 32 MiB, so turn mmap off; give all peers NumPy's huge pages.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
        "MALLOC_ARENA_MAX": "1",
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
        "JAX_PLATFORMS": "cpu",
        "JAX_ENABLE_X64": "1",
        "TORCHINDUCTOR_CACHE_DIR": cache,
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "PYTHONHASHSEED": "0",
    }


def run(
    peer: str,
    workloads: Iterable[Workload] = WORKLOADS,
    sizes: Sequence[int] = SIZES,
    threads: int = 1,
    clock: str = "wall",
) -> Iterator[Row]:
    """Time one peer in a fresh process that is pinned to `threads` cores."""
    cores = sorted(os.sched_getaffinity(0))[-threads:]
    if len(cores) < threads:
        raise ValueError(f"{threads} threads asked for, {len(cores)} cores available")
    job = {
        "peer": peer,
        "workloads": [asdict(w) for w in workloads],
        "sizes": sizes,
        "threads": threads,
        "clock": clock,
    }
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            [sys.executable, __file__, "--worker", json.dumps(job)],
            env=environment(threads, cache),
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        ) as process,
    ):
        yield from (json.loads(line) for line in process.stdout or () if line.startswith("{"))
    if process.returncode:
        yield {
            "workload": "*",
            "size": 0,
            "peer": peer,
            "threads": threads,
            "error": f"worker exited {process.returncode}",
        }


def table(rows: Sequence[Row], metric: str = "ns_per_element") -> str:
    """Markdown, one line per (workload, size, threads). Fixed-shape workloads show us per call."""
    peers = list(dict.fromkeys(r["peer"] for r in rows))
    cases: dict[tuple[str, int, int], dict[str, Row]] = {}
    for r in sorted((r for r in rows if r["workload"] != WARM_UP.name), key=lambda r: r["threads"]):
        best = cases.setdefault((r["workload"], r["size"], r["threads"]), {})
        if "ns" in r and r.get("correct", True) and r["ns"] < best.get(r["peer"], {"ns": math.inf})["ns"]:
            best[r["peer"]] = r

    def cell(r: Row | None) -> str:
        if r and metric == "ns_per_element":
            return f"{r['ns'] / r['elements']:.3f}" if r["size"] else f"{r['ns'] / 1e3:.0f}us"
        return f"{r[metric]:.4g}" if r and metric in r else "-"

    lines = [[metric, "size", "threads", *peers, "fastest"], ["---"] * (len(peers) + 4)]
    for (name, size, threads), best in cases.items():
        top = min(best.values(), key=lambda r: r["ns"], default=None)
        winner = f"{top['peer']} {top['variant']}" if top else "-"
        lines.append([name, str(size or "-"), str(threads), *(cell(best.get(p)) for p in peers), winner])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = ["| " + " | ".join(c.ljust(n) for c, n in zip(line, widths, strict=True)) + " |" for line in lines]
    text += [
        f"FAILED {r['peer']} {r['workload']} {r['size']}: {r.get('error') or 'wrong result'}"
        for r in rows
        if "error" in r or not r.get("correct", True)
    ]
    return "\n".join(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--workloads", nargs="+", default=["*"], metavar="GLOB")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--threads", nargs="+", type=int, default=[1])
    parser.add_argument(
        "--clock", choices=CLOCKS, default="wall", help="cpu: steadier on a busy machine; one thread only"
    )
    parser.add_argument(
        "--metric",
        default="ns_per_element",
        choices=(
            "ns_per_element",
            "ns",
            "first_call_ms",
            "max_abs",
            "max_ulp",
            "spread",
            "cores_used",
            "faults_per_call",
        ),
    )
    parser.add_argument("--json", type=Path, help="write the rows here, after each peer")
    parser.add_argument("--show", nargs="+", type=Path, metavar="JSON", help="print the table of earlier runs")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        worker(json.loads(args.worker))
        return 0
    workloads = [w for w in WORKLOADS if any(fnmatch(w.name, glob) for glob in args.workloads)]
    if not workloads:
        parser.error("no workload matches")
    if args.clock == "cpu" and max(args.threads) > 1:
        parser.error("--clock cpu needs --threads 1")
    rows: list[Row] = [row for path in args.show or () for row in json.loads(path.read_text())]
    for threads in () if args.show else args.threads:
        for peer in args.peers:
            print(f"{peer}, {threads} thread(s)", file=sys.stderr)
            rows += run(peer, workloads, args.sizes, threads, args.clock)
            if args.json:
                args.json.write_text(json.dumps(rows, indent=1))
    print(table(rows, args.metric))
    return int(any("error" in r or not r.get("correct", True) for r in rows))


if __name__ == "__main__":
    sys.exit(main())
