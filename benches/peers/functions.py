"""Time each elementary function and activation beside NumPy, PyTorch and XLA, on one thread.

    functions.py target/release/tensorlift --dtypes f32 --functions 'log*' erf

Each function is timed on all four in turn, so they see the same machine. A peer counts if its result agrees with ours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import safetensors.numpy
from compare import geometric_mean
from peer_adapters import XLA_TUNINGS
from peer_expr import Arrays, empty, make_inputs
from workloads import Input, Workload

SIZE = 1 << 16
ANY, POSITIVE, UNIT = (-5.0, 5.0), (0.1, 12.0), (0.001, 0.999)

# The range of each operand, and the functions that get it.
DOMAINS = {
    (ANY,): "exp exp2 expm1 cbrt sin cos tan atan sinh cosh tanh asinh erf deg2rad rad2deg sigmoid log_sigmoid "
    "softplus softsign silu mish gelu gelu_tanh selu hardswish elu celu leaky_relu hardsigmoid angle affine "
    "scaled_tanh shrink swish thresholded_relu erfc sinc i0",
    (POSITIVE,): "log log2 log10 log1p rsqrt gamma lgamma digamma",
    (UNIT,): "asin acos atanh logit erfinv",
    ((1.0, 10.0),): "acosh",
    (ANY, ANY): "hypot atan2 logaddexp logaddexp2 prelu ldexp midpoint",
    (POSITIVE, ANY): "pow",
    (ANY, POSITIVE): "xlogy",
    (ANY, ANY, UNIT): "lerp",
}
RANGES = {name: ranges for ranges, names in DOMAINS.items() for name in names.split()}
# Where our defaults are not the peers', or would leave nothing to do.
PARAMETERS = {"hardsigmoid": ", alpha=1/6", "affine": ", alpha=1.5, beta=0.3", "scaled_tanh": ", alpha=1.7, beta=0.6"}
# These are shown, but stay out of the mean.
SPECIAL = {"erfc", "erfinv", "gamma", "lgamma", "digamma", "i0", "sinc"}

Calls = Iterator[tuple[str, Callable[[], Any]]]


def find(name: str, *modules: Any) -> Any:
    return next((getattr(module, name) for module in modules if hasattr(module, name)), None)


def numpy_calls(name: str, xs: list[np.ndarray], out: np.ndarray) -> Calls:
    # Its ldexp takes only whole exponents.
    if name != "ldexp" and isinstance(function := find(name, np), np.ufunc):
        yield "numpy", partial(function, *xs, out=out)


def torch_calls(name: str, xs: list[np.ndarray], out: np.ndarray) -> Calls:
    import torch
    import torch.nn.functional as F

    renamed = {
        "gelu_tanh": partial(F.gelu, approximate="tanh"),
        "log_sigmoid": F.logsigmoid,
        "shrink": F.hardshrink,
        "swish": F.silu,
        "thresholded_relu": partial(F.threshold, threshold=1, value=0),
        "prelu": None,  # it has a slope for each channel, not for each element
    }
    if function := renamed.get(name, find(name, torch, F)):
        call = partial(function, *map(torch.from_numpy, xs))
        try:
            call(out=torch.from_numpy(out))
        except TypeError:
            yield "torch", call
        else:
            yield "torch", partial(call, out=torch.from_numpy(out))


def xla_calls(name: str, xs: list[np.ndarray], out: np.ndarray) -> Calls:
    import jax
    import jax.scipy.special

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    renamed = {
        "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
        "gelu_tanh": jax.nn.gelu,
        "softsign": jax.nn.soft_sign,
        "hardswish": jax.nn.hard_swish,
        "hardsigmoid": jax.nn.hard_sigmoid,
        "affine": lambda x: 1.5 * x + 0.3,
        "scaled_tanh": lambda x: 1.7 * jax.numpy.tanh(0.6 * x),
        "shrink": lambda x: jax.numpy.where(abs(x) <= 0.5, 0, x),
        "thresholded_relu": lambda x: jax.numpy.where(x <= 1, 0, x),
        "prelu": jax.nn.leaky_relu,
        "ldexp": lambda x, y: x * jax.numpy.exp2(y),
        "midpoint": lambda x, y: (x + y) * 0.5,
        "lerp": lambda x, y, z: x + (y - x) * z,
    }
    function = renamed.get(name) or find(name, jax.numpy, jax.nn, jax.lax, jax.scipy.special)
    args, result = [jax.device_put(x, may_alias=True) for x in xs], jax.numpy.array(out)

    def call(jitted: Callable[..., Any]) -> Any:
        """Hands back the last result, so that XLA writes the next into its buffer."""
        nonlocal result
        result = jitted(result, *args).block_until_ready()
        return result

    for options in XLA_TUNINGS.values():
        jitted = jax.jit(lambda _, *xs: function(*xs), donate_argnums=0, keep_unused=True, compiler_options=options)
        yield "xla", partial(call, jitted)


def ours(binary: str, w: Workload, inputs: Arrays) -> tuple[float, np.ndarray]:
    """The nanoseconds of a call, and its result."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.safetensors"), Path(folder, "out.npy")
        safetensors.numpy.save_file(inputs, source)
        program = ["-i", str(source), "--threads", "1", "--backend", "auto", w.expr]
        subprocess.check_output([binary, "eval", "-o", str(result), *program])
        return json.loads(subprocess.check_output([binary, "bench", "--json", *program]))[0]["run_ns"], np.load(result)


def speed_up(binary: str, name: str, dtype: str) -> float:
    """Prints the function's row."""
    operands = {key: Input(dtype, ("n",), *ends) for key, ends in zip("xyz", RANGES[name], strict=False)}
    w = Workload(name, f"{name}({', '.join(operands)}{PARAMETERS.get(name, '')})", operands)
    inputs = make_inputs(w, SIZE)
    own_ns, result = ours(binary, w, inputs)
    timings = []
    for calls in (numpy_calls, torch_calls, xla_calls):
        for peer, call in calls(name, list(inputs.values()), empty(result.shape, result.dtype)):
            if peers.accuracy([np.asarray(call())], [result])["correct"]:
                timings.append((peers.steady_state(call, time.perf_counter)["ns"], peer))
            else:
                print(f"{name} {dtype}: {peer} gives another result", file=sys.stderr)
    peer_ns, peer = min(timings)
    print(f"{name:12} {dtype:5} {own_ns / 1e3:8.1f} {peer_ns / 1e3:8.1f} {peer_ns / own_ns:8.2f}  {peer}", flush=True)
    return float(peer_ns / own_ns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--dtypes", nargs="+", choices=["f32", "f64"], default=["f32", "f64"])
    parser.add_argument("--functions", nargs="+", default=["*"], metavar="GLOB")
    args = parser.parse_args()
    names = [name for name in RANGES if any(fnmatch(name, glob) for glob in args.functions)]
    if not names:
        parser.error("no function matches")

    # The allocator reads its settings only when a process starts.
    environment = peers.environment(1, tempfile.gettempdir())
    if environment != dict(os.environ):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-1:])
        os.execve(sys.executable, [sys.executable, *sys.argv], environment)

    print(f"{'function':12} dtype {'ours us':>8} {'peer us':>8} speed-up  fastest peer")
    for dtype in args.dtypes:
        gains = {name: speed_up(args.binary, name, dtype) for name in names}
        worst = min(gains, key=gains.__getitem__)
        mean = geometric_mean([gain for name, gain in gains.items() if name not in SPECIAL] or list(gains.values()))
        print(f"{dtype}: geometric mean {mean:.2f}, worst {gains[worst]:.2f} ({worst})")


if __name__ == "__main__":
    main()
