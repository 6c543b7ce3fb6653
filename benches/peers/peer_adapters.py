"""One adapter per peer. Each yields the ways in which an expert user might call that peer.

A variant is (name, call). `call()` finishes the work before it returns the outputs. Whatever an
adapter does before a yield counts towards that variant's first-call time.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from peer_expr import (
    COMMON,
    COMPOSITES,
    DTYPES,
    NUMPY,
    OPERATORS,
    REDUCTIONS,
    Arrays,
    Sym,
    define,
    empty,
    function,
    plan_buffers,
    trace,
)
from workloads import Workload

Variants = Iterator[tuple[str, Callable[[], Any]]]


class Unsupported(Exception):
    """The peer cannot express the workload."""


# XLA prefers 256-bit vectors by default, and each of its code generators wins somewhere.
WIDE = {"xla_cpu_prefer_vector_width": 512}
XLA_TUNINGS: dict[str, dict[str, Any]] = {
    "512": WIDE,
    "512+legacy": WIDE | {"xla_cpu_use_fusion_emitters": False},
    "512+ynn": WIDE | {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_ELTWISE"},
}


def replay(
    tape: list[Sym],
    outputs: tuple[Sym, ...],
    inputs: Arrays,
    op: Callable[[Sym], Any],
    tensor: Callable[[np.ndarray], Any],
) -> Callable[[], Any]:
    """Straight-line code for an eager library, with `out=` preallocated for each op."""
    buffers = plan_buffers(tape, outputs)
    namespace, body = {k: tensor(x) for k, x in inputs.items()}, []
    for s in tape:
        namespace[f"op{s.name}"] = op(s)
        args = []
        for i, a in enumerate(s.operands()):
            args.append(a.name if isinstance(a, Sym) else f"k{s.name}_{i}")
            if not isinstance(a, Sym):
                namespace[args[-1]] = tensor(a)
        args += [f"{k}={v!r}" for k, v in s.kw.items()]
        if s.name in buffers:
            namespace[f"out{s.name}"] = tensor(buffers[s.name])
            args.append(f"out=out{s.name}")
        body.append(f"{s.name} = op{s.name}({', '.join(args)})")
    return define((), [*body, f"return {', '.join(o.name for o in outputs)}"], namespace)


def numpy_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    def cast(x: np.ndarray, out: np.ndarray) -> np.ndarray:
        np.copyto(out, x, casting="unsafe")
        return out

    ops = NUMPY | {
        "cast": cast,
        "round": np.rint,
        "sum": np.add.reduce,
        "max": np.maximum.reduce,
        "min": np.minimum.reduce,
        "where": lambda c, a, b, out: np.where(c, a, b),
    }
    tape, outputs = trace(w, inputs, widen=True)
    for s in tape:
        if s.op in REDUCTIONS:
            s.kw.setdefault("axis", None)
    yield "out=", replay(tape, outputs, inputs, lambda s: ops[s.op], lambda x: x)


def scalar_source(s: Sym, args: list[str]) -> str:
    """One elementwise op as source text."""
    if s.op in (*REDUCTIONS, "matmul", "transpose"):
        raise Unsupported("elementwise only")
    if s.op == "negative":
        return f"(-{args[0]})"
    return f"({args[0]} {OPERATORS[s.op][1]} {args[1]})" if s.op in OPERATORS else f"{s.op}({', '.join(args)})"


def numexpr_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    import numexpr as ne

    ne.set_num_threads(threads)
    tape, outputs = trace(w, inputs)
    if any(s.op == "erf" or s.dtype.name in ("bfloat16", "float16") for s in tape):
        raise Unsupported("no erf and no 16-bit floats")
    uses = Counter(a for s in tape for a in s.args if isinstance(a, Sym))
    values: dict[str, Any] = dict(inputs)
    text, passes = {k: k for k in inputs}, []
    for s in tape:
        args = []
        for i, a in enumerate(s.operands()):
            args.append(text[a.name] if isinstance(a, Sym) else f"k{s.name}_{i}")
            if not isinstance(a, Sym):
                values[args[-1]] = a  # a float literal would promote f32 to f64
        text[s.name] = args[0] if s.op == "cast" else scalar_source(s, args).replace("asin(", "arcsin(")
        if s.op == "cast":  # no casts: have the iterator convert an input, block by block
            if s.args[0].op != "input":
                raise Unsupported("cast of an intermediate")
            values[text[s.name]] = s.args[0], s.dtype
        elif s in outputs or uses[s] > 1:  # one pass for each output and shared value
            passes.append((text[s.name], values.setdefault(f"t{s.name}", empty(s.shape, s.dtype))))
            text[s.name] = f"t{s.name}"
    calls = []
    for source, out in passes:
        names = ne.necompiler.getExprNames(source, {})[0]
        arrays = [inputs.get(k, values[k]) for k in names]
        types = [np.empty(0, values[k][1]) if isinstance(values[k], tuple) else values[k] for k in names]
        program = ne.NumExpr(source, [(k, ne.necompiler.getType(t)) for k, t in zip(names, types, strict=True)])
        calls.append(partial(program, *arrays, out=out, order="K", casting="same_kind", ex_uses_vml=False))
    results = tuple(values[f"t{o.name}"] for o in outputs)

    def call() -> tuple[np.ndarray, ...]:
        for run in calls:
            run()
        return results

    yield "NumExpr", call


def numba_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    import numba

    tape, outputs = trace(w, inputs)
    if any(s.dtype.name in ("bfloat16", "float16") for s in tape):
        raise Unsupported("no 16-bit floats")
    shape = outputs[0].shape

    def index(dims: tuple[int, ...]) -> str:
        return ", ".join("0" if d == 1 else f"i{i}" for i, d in enumerate(dims, len(shape) - len(dims))) or "()"

    loop = [f"{k} = in_{k}[{index(x.shape)}]" for k, x in inputs.items()]
    for s in tape:
        args = [a.name if isinstance(a, Sym) else f"np.{a.dtype}({a.item()!r})" for a in s.operands()]
        source = {"cast": "{0}", "where": "{1} if {0} else {2}"}.get(s.op, "").format(*args) or scalar_source(s, args)
        loop.append(f"{s.name} = np.{s.dtype.name.replace('bool', 'bool_')}({source})")
    loop += [f"out{o.name}[{index(shape)}] = {o.name}" for o in outputs]
    body = ["    " * i + f"for i{i} in {'range' if i else 'prange'}({d}):" for i, d in enumerate(shape)]
    body += ["    " * len(shape) + line for line in loop]
    namespace = NUMPY | {"np": np, "prange": numba.prange, "erf": math.erf, "asin": math.asin, "round": np.rint}
    f = define([*(f"in_{k}" for k in inputs), *(f"out{o.name}" for o in outputs)], body, namespace)
    results = tuple(empty(o.shape, o.dtype) for o in outputs)
    for parallel in (False, True)[:threads]:
        kernel = partial(
            numba.njit(f, fastmath=True, error_model="numpy", parallel=parallel), *inputs.values(), *results
        )
        yield "prange" if parallel else "njit", partial(lambda run: run() or results, kernel)


def jax_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_cpu_enable_async_dispatch", False)  # saves a thread hand-off per call
    f = function(
        w,
        {name: getattr(jnp, name) for name in COMMON}
        | {
            "erf": jax.lax.erf,
            "rsqrt": jax.lax.rsqrt,
            "sigmoid": jax.nn.sigmoid,
            "silu": jax.nn.silu,
            "gelu_tanh": jax.nn.gelu,
            "softmax": jax.nn.softmax,
            "clamp": jnp.clip,
            "cast": lambda x, to: x.astype(DTYPES[to]),
        },
    )
    args = [jax.device_put(x, may_alias=True) for x in inputs.values()]
    several = len(trace(w, inputs)[1]) > 1
    wait = jax.block_until_ready if several else lambda x: x.block_until_ready()
    plain = jax.jit(f)
    yield "jit", lambda: wait(plain(*args))

    def donating(options: dict[str, Any]) -> Callable[[], Any]:
        """Hand back the last result, so that XLA writes the next into its buffer."""
        jitted = jax.jit(lambda out, *xs: f(*xs), donate_argnums=0, keep_unused=True, compiler_options=options)
        result = plain(*args)

        def call() -> Any:
            nonlocal result
            result = wait(jitted(result, *args))
            return result

        return call

    for variant, options in XLA_TUNINGS.items():
        yield variant, donating(options)


def torch_tensor(x: np.ndarray) -> Any:
    import torch

    return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16) if x.dtype == DTYPES["bf16"] else torch.from_numpy(x)


def torch_ops(threads: int) -> dict[str, Any]:
    import torch
    import torch.nn.functional as F

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    dtypes = {k: getattr(torch, v.name) for k, v in DTYPES.items()}
    return {name: getattr(torch, name) for name in (*COMMON, "erf", "rsqrt", "sigmoid", "clamp")} | {
        "max": torch.amax,
        "min": torch.amin,
        "transpose": torch.t,
        "silu": F.silu,
        "gelu": F.gelu,
        "maximum": lambda a, b: torch.clamp(a, min=b),
        "minimum": lambda a, b: torch.clamp(a, max=b),
        "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
        "softmax": lambda x, axis=-1: torch.softmax(x, axis),
        "layer_norm": lambda x, g, b, eps: F.layer_norm(x, g.shape, g, b, eps),
        "rms_norm": lambda x, g, eps: F.rms_norm(x, g.shape, g, eps),
        "cast": lambda x, to: x.to(dtypes[to]),
    }


def torch_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    import torch

    ops = torch_ops(threads)
    yield "eager", partial(function(w, ops), *map(torch_tensor, inputs.values()))

    nn = torch._C._nn  # torch.nn.functional hides `out=`
    with_out = {
        "silu": nn.silu,
        "gelu": nn.gelu,
        "gelu_tanh": partial(nn.gelu, approximate="tanh"),
        "softmax": lambda x, out, axis=-1: torch.softmax(x, axis, out=out),
        "cast": lambda x, out: out.copy_(x),
        "max": torch.amax,
        "min": torch.amin,
        "transpose": torch.t,
        "left_shift": torch.bitwise_left_shift,
        "right_shift": torch.bitwise_right_shift,
        "power": torch.pow,
    }
    tape, outputs = trace(w, inputs, native=COMPOSITES.keys() - {"rms_norm"})
    if all(s.op != "layer_norm" for s in tape):
        for s in tape:
            if s.op in REDUCTIONS:
                s.kw.setdefault("axis", tuple(range(len(s.args[0].shape))))
        yield "out=", replay(tape, outputs, inputs, lambda s: with_out.get(s.op) or getattr(torch, s.op), torch_tensor)


def inductor_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    import torch

    torch.compiler.reset()
    f = torch.compile(function(w, torch_ops(threads)), fullgraph=True, dynamic=False)
    yield "compile", partial(f, *map(torch_tensor, inputs.values()))


ONNX_NAMES = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "matmul": "MatMul",
    "negative": "Neg",
    "maximum": "Max",
    "minimum": "Min",
    "clamp": "Clip",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "layer_norm": "LayerNormalization",
    "rms_norm": "RMSNormalization",
}


def onnx_model(tape: list[Sym], outputs: tuple[Sym, ...], inputs: Arrays, constants: Arrays) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    initializers = [numpy_helper.from_array(x, k) for k, x in constants.items()]
    onnx_type = helper.np_dtype_to_tensor_dtype

    def const(x: np.ndarray) -> str:
        initializers.append(numpy_helper.from_array(x, f"k{len(initializers)}"))
        return str(initializers[-1].name)

    def node(op: str, *args: str, out: str = "", **attrs: Any) -> str:
        nodes.append(helper.make_node(op, args, [out or f"n{len(nodes)}"], **attrs))
        return str(nodes[-1].output[0])

    for s in tape:
        args = [a.name if isinstance(a, Sym) else const(a) for a in s.operands()]
        emit = partial(node, out=s.name)
        if s.op in REDUCTIONS:
            axes = [] if s.kw.get("axis") is None else [const(np.array([s.kw["axis"]]))]
            emit(f"Reduce{s.op.title()}", *args, *axes, keepdims=int(s.kw.get("keepdims", False)))
        elif s.op == "cast":
            emit("Cast", *args, to=onnx_type(s.dtype))
        elif s.op == "silu":
            emit("QuickGelu", *args, alpha=1.0, domain="com.microsoft")
        elif s.op == "gelu_tanh":
            emit("FastGelu", *args, domain="com.microsoft")  # ORT fuses a bias into this
        elif s.op == "log1p":
            emit("Log", node("Add", *args, const(np.array(1, s.dtype))))
        elif s.op.endswith("_shift"):  # unsigned only: a signed `>>` is right only under a mask
            unsigned = [node("Cast", a, to=TensorProto.UINT32) for a in args]
            emit("Cast", node("BitShift", *unsigned, direction=s.op.split("_")[0].upper()), to=onnx_type(s.dtype))
        else:
            attrs = {k.replace("eps", "epsilon"): v for k, v in s.kw.items()}
            emit(ONNX_NAMES.get(s.op, s.op.title().replace("_", "")), *args, **attrs)
    graph = helper.make_graph(
        nodes,
        "workload",
        [
            helper.make_tensor_value_info(k, onnx_type(x.dtype), x.shape)
            for k, x in inputs.items()
            if k not in constants
        ],
        [helper.make_tensor_value_info(o.name, onnx_type(o.dtype), o.shape) for o in outputs],
        initializers,
    )
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString())


def onnxruntime_peer(w: Workload, inputs: Arrays, threads: int) -> Variants:
    import onnxruntime as ort
    from onnx.helper import np_dtype_to_tensor_dtype as onnx_type

    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    tape, outputs = trace(w, inputs, native=COMPOSITES.keys() - {"rsqrt"}, widen=True)
    results = tuple(empty(o.shape, o.dtype) for o in outputs)

    def bound(constants: Arrays) -> Callable[[], Any]:
        try:
            session = ort.InferenceSession(
                onnx_model(tape, outputs, inputs, constants), options, ["CPUExecutionProvider"]
            )
        except ort.capi.onnxruntime_pybind11_state.NotImplemented as error:
            raise Unsupported(str(error)) from error
        io = session.io_binding()
        for k in inputs.keys() - constants.keys():
            io.bind_input(k, "cpu", 0, onnx_type(inputs[k].dtype), inputs[k].shape, inputs[k].ctypes.data)
        for o, x in zip(outputs, results, strict=True):
            io.bind_output(o.name, "cpu", 0, onnx_type(x.dtype), x.shape, x.ctypes.data)
        return lambda: session.run_with_iobinding(io) or results

    yield "iobinding", bound({})
    weights = {s.args[1].name for s in tape if s.op == "matmul"} & inputs.keys()
    if weights:
        yield "prepacked", bound({k: inputs[k] for k in weights})


PEERS: dict[str, Callable[[Workload, Arrays, int], Variants]] = {
    "numpy": numpy_peer,
    "numexpr": numexpr_peer,
    "numba": numba_peer,
    "jax": jax_peer,
    "torch": torch_peer,
    "inductor": inductor_peer,
    "ort": onnxruntime_peer,
}
