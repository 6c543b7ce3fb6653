"""The workload language: its NumPy meaning, input data, the f64 reference, and a tracer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import scipy.special
from workloads import Workload

Arrays = dict[str, np.ndarray]

DTYPES = {
    "f64": np.dtype("float64"),
    "f32": np.dtype("float32"),
    "f16": np.dtype("float16"),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "i64": np.dtype("int64"),
    "i32": np.dtype("int32"),
    "u32": np.dtype("uint32"),
    "u8": np.dtype("uint8"),
    "bool": np.dtype("bool"),
}
# Op (its NumPy name) -> Python's method stem and operator.
OPERATORS = {
    "add": ("add", "+"),
    "subtract": ("sub", "-"),
    "multiply": ("mul", "*"),
    "divide": ("truediv", "/"),
    "power": ("pow", "**"),
    "matmul": ("matmul", "@"),
    "bitwise_and": ("and", "&"),
    "bitwise_or": ("or", "|"),
    "bitwise_xor": ("xor", "^"),
    "left_shift": ("lshift", "<<"),
    "right_shift": ("rshift", ">>"),
    "less": ("lt", "<"),
    "less_equal": ("le", "<="),
    "greater": ("gt", ">"),
    "greater_equal": ("ge", ">="),
}
REDUCTIONS = ("sum", "mean", "max", "min")
# The functions that NumPy, JAX and PyTorch all spell the same way.
COMMON = (
    "exp",
    "log",
    "log1p",
    "tanh",
    "sqrt",
    "sin",
    "cos",
    "asin",
    "abs",
    "round",
    "negative",
    "maximum",
    "minimum",
    "where",
    "transpose",
    *REDUCTIONS,
)
PRIMITIVES = (*COMMON, "erf", "cast")
# What a peer computes when it has no native op of that name.
COMPOSITES = {
    "rsqrt": "lambda x: 1.0 / sqrt(x)",
    "sigmoid": "lambda x: 1.0 / (1.0 + exp(-x))",
    "silu": "lambda x: x / (1.0 + exp(-x))",
    "gelu": "lambda x: 0.5*x * (1.0 + erf(x*0.7071067811865476))",
    "gelu_tanh": "lambda x: 0.5*x * (1.0 + tanh(x*(0.7978845608028654 + 0.035677408136300125*(x*x))))",
    "clamp": "lambda x, lo, hi: minimum(maximum(x, lo), hi)",
    "softmax": "lambda x, axis=-1: (e := exp(x - max(x, axis=axis, keepdims=True))) / sum(e, axis=axis, keepdims=True)",
    "rms_norm": "lambda x, g, eps: x * rsqrt(mean(x*x, axis=-1, keepdims=True) + eps) * g",
    "layer_norm": "lambda x, g, b, eps: rms_norm(x - mean(x, axis=-1, keepdims=True), g, eps=eps) + b",
}
NUMPY: dict[str, Any] = {name: getattr(np, name) for name in (*COMMON, *OPERATORS)} | {"erf": scipy.special.erf}


def define(params: Collection[str], body: list[str], namespace: dict[str, Any]) -> Callable[..., Any]:
    """Make a function from lines of source."""
    exec("\n    ".join([f"def f({', '.join(params)}):", *body]), namespace)
    defined: Callable[..., Any] = namespace["f"]
    return defined


def function(w: Workload, ops: Mapping[str, Any]) -> Callable[..., Any]:
    """The workload as a function of its inputs, in the namespace `ops` (plus missing composites)."""
    namespace = dict(ops)
    for name in COMPOSITES.keys() - ops.keys():
        namespace[name] = eval(COMPOSITES[name], namespace)
    *statements, result = (s.strip() for s in w.expr.split(";"))
    return define(w.inputs, [*statements, f"return {result}"], namespace)


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array on a cache-line boundary: NumPy's own are not, which slows AVX-512."""
    raw = np.empty(int(np.prod(shape)) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def make_inputs(w: Workload, size: int) -> Arrays:
    """The same data on every call."""
    rng, arrays = np.random.default_rng(0), {}
    for name, shape in w.shapes(size).items():
        spec = w.inputs[name]
        arrays[name] = empty(shape, DTYPES[spec.dtype])
        arrays[name][...] = rng.uniform(spec.lo, spec.hi, shape)
    return arrays


def reference(w: Workload, inputs: Arrays) -> tuple[np.ndarray, ...]:
    """Evaluate with every float as float64; integers keep their width and wrap."""

    def wide(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
        return x.astype(dtype if dtype.kind in "iub" else np.float64)

    f = function(w, NUMPY | {"cast": lambda x, to: wide(x, DTYPES[to])})
    return as_tuple(f(*(wide(x, x.dtype) for x in inputs.values())))


@dataclass(eq=False)
class Sym:
    """A traced value: `op` applied to Syms and literals, or a named input."""

    name: str
    op: str
    args: tuple[Any, ...]
    kw: dict[str, Any]
    shape: tuple[int, ...]
    dtype: np.dtype
    tape: list[Sym]

    def __neg__(self) -> Sym:
        return record("negative", self)

    def operands(self) -> list[Any]:
        """The arguments, with literals given the dtype of the tensor beside them."""
        dtype = [a.dtype for a in self.args if isinstance(a, Sym)][-1]
        return [
            a if isinstance(a, Sym) else np.array(a, self.dtype if self.op == "where" else dtype) for a in self.args
        ]


def record(op: str, *args: Any, **kw: Any) -> Sym:
    """Append an op to its operands' tape, inferring its shape and dtype."""
    syms = [a for a in args if isinstance(a, Sym)]
    x, dtype = syms[0], syms[-1].dtype
    if op in REDUCTIONS:
        axes = range(len(x.shape)) if kw.get("axis") is None else [kw["axis"] % len(x.shape)]
        shape = tuple(1 if i in axes else d for i, d in enumerate(x.shape) if i not in axes or kw.get("keepdims"))
    elif op == "transpose":
        shape = x.shape[::-1]
    elif op == "matmul":
        shape = x.shape[:-1] + syms[1].shape[-1:]
    else:
        shape = np.broadcast_shapes(*(s.shape for s in syms))
    if op == "cast":
        dtype = DTYPES[args[1]]
        args = (x,)
    elif op.startswith(("less", "greater")):
        dtype = DTYPES["bool"]
    elif op == "where" and len(syms) == 1:
        dtype = DTYPES["f32"]
    x.tape.append(Sym(f"_{len(x.tape)}", op, args, kw, shape, dtype, x.tape))
    return x.tape[-1]


for _op, (_stem, _) in OPERATORS.items():
    setattr(Sym, f"__{_stem}__", lambda a, b, op=_op: record(op, a, b))
    setattr(Sym, f"__r{_stem}__", lambda a, b, op=_op: record(op, b, a))


def trace(
    w: Workload, inputs: Arrays, native: Collection[str] = (), widen: bool = False
) -> tuple[list[Sym], tuple[Sym, ...]]:
    """The workload's ops in order, and its outputs. Composites in `native` stay whole.

    `widen` computes bf16 in f32, for peers with no (or slower) bf16 arithmetic.
    """
    tape: list[Sym] = []
    args = [Sym(k, "input", (), {}, x.shape, x.dtype, tape) for k, x in inputs.items()]
    widen = widen and any(a.dtype == DTYPES["bf16"] for a in args)
    if widen:
        trace_dtypes = [out.dtype for out in trace(w, inputs, native)[1]]
        args = [record("cast", a, "f32") if a.dtype == DTYPES["bf16"] else a for a in args]
    outputs = as_tuple(function(w, {op: partial(record, op) for op in (*PRIMITIVES, *native)})(*args))
    if widen:
        outputs = tuple(
            record("cast", o, "bf16") if d != o.dtype else o for o, d in zip(outputs, trace_dtypes, strict=True)
        )
    return tape, outputs


def plan_buffers(tape: list[Sym], outputs: tuple[Sym, ...]) -> Arrays:
    """A buffer for each op, reusing dead ones (in place where the op is elementwise)."""
    last_use = {a: s for s in tape for a in s.args if isinstance(a, Sym)}
    viewed = {s.args[0] for s in tape if s.op == "transpose"}
    buffers: Arrays = {}
    free: list[np.ndarray] = []
    for s in tape:
        if s.op == "transpose":
            continue
        dead = [
            buffers[a.name]
            for a, user in last_use.items()
            if user is s and a.name in buffers and a not in outputs and a not in viewed
        ]
        in_place = s.op not in (*REDUCTIONS, "matmul", "softmax", "where")
        free += dead if in_place else []
        fits = [i for i, b in enumerate(free) if (b.shape, b.dtype) == (s.shape, s.dtype)]
        buffers[s.name] = free.pop(fits[-1]) if fits else empty(s.shape, s.dtype)
        free += [] if in_place else dead
    return buffers
