"""The benchmark workloads, as data. peers.py times them; adding one is one line.

An expression is Python: statements separated by ';', the last being the result (a tuple for
several outputs). Operands of one op share a dtype (use cast), and literals take that dtype.
A shape holds ints and the symbols 'n' (all elements), 'r' (rows) and 'c' (columns).
"""

import math
from dataclasses import dataclass

SIZES = (1 << 10, 1 << 16, 1 << 20, 1 << 24)


@dataclass(frozen=True)
class Input:
    """A tensor drawn uniformly from [lo, hi)."""

    dtype: str = "f32"
    shape: tuple[int | str, ...] = ("n",)
    lo: float = -5
    hi: float = 5


@dataclass(frozen=True)
class Workload:
    name: str
    expr: str
    inputs: dict[str, Input]
    cols: int | None = None  # the value of 'c'; None makes the matrix square

    @property
    def scales(self) -> bool:
        """False when every shape is fixed, so that the requested size is irrelevant."""
        return any(isinstance(d, str) for i in self.inputs.values() for d in i.shape)

    def shapes(self, size: int) -> dict[str, tuple[int, ...]]:
        """The input shapes for about `size` elements (never less than one row)."""
        cols = self.cols or math.isqrt(size)
        dims = {"n": size, "r": max(1, size // cols), "c": cols}
        return {k: tuple(dims[d] if isinstance(d, str) else d for d in i.shape) for k, i in self.inputs.items()}


def vec(lo: float = -5, hi: float = 5, dtype: str = "f32") -> Input:
    return Input(dtype, ("n",), lo, hi)


def mat(lo: float = -5, hi: float = 5) -> Input:
    return Input("f32", ("r", "c"), lo, hi)


def row(lo: float = -1, hi: float = 1) -> Input:
    return Input("f32", ("c",), lo, hi)


def fixed(*shape: int) -> Input:
    return Input("f32", shape, -1, 1)


ADAM = (
    "m1 = 0.9*m + 0.1*g; v1 = 0.999*v + 0.001*(g*g);"
    "p - 0.001*(m1*1.5353) / (sqrt(v1*100.45) + 1e-8), m1, v1"  # bias corrections of step 10
)
BLACK_SCHOLES = (  # call price at rate 0.02 and volatility 0.3
    "q = 0.3*sqrt(t); d1 = (log(s/k) + 0.065*t) / q; d2 = d1 - q;"
    "s*(0.5 + 0.5*erf(d1*0.7071067811865476)) - k*exp(-0.02*t)*(0.5 + 0.5*erf(d2*0.7071067811865476))"
)
HAVERSINE = (  # radians to km
    "u = sin((lat2 - lat1)*0.5); v = sin((lon2 - lon1)*0.5);12742.0*asin(sqrt(u*u + cos(lat1)*cos(lat2)*(v*v)))"
)
HASH = (  # MurmurHash3's fmix32; the masks make the shifts logical
    "a = (x ^ ((x >> 16) & 0xFFFF)) * -2048144789; b = (a ^ ((a >> 13) & 0x7FFFF)) * -1028477387;"
    "b ^ ((b >> 16) & 0xFFFF)"
)

WORKLOADS = (
    Workload("add", "x + y", dict(x=vec(), y=vec())),
    Workload("axpby", "1.5*x + 0.3*y", dict(x=vec(), y=vec())),
    Workload("exp", "exp(x)", dict(x=vec())),
    Workload("tanh", "tanh(x)", dict(x=vec())),
    Workload("log_f64", "log(x)", dict(x=vec(1e-3, 1e3, "f64"))),
    Workload("sin_f64", "sin(x)", dict(x=vec(-10, 10, "f64"))),
    Workload("gelu", "gelu(x)", dict(x=vec())),
    Workload("swiglu", "silu(a) * b", dict(a=vec(), b=vec())),
    Workload("bias_gelu_tanh", "gelu_tanh(x + b)", dict(x=mat(), b=row()), cols=1024),
    Workload("swiglu_bf16", "silu(a) * b", dict(a=vec(dtype="bf16"), b=vec(dtype="bf16"))),
    Workload("adam", ADAM, dict(p=vec(-1, 1), g=vec(-1, 1), m=vec(-1, 1), v=vec(0.01, 1))),
    Workload(
        "black_scholes_f64", BLACK_SCHOLES, dict(s=vec(10, 50, "f64"), k=vec(10, 50, "f64"), t=vec(0.25, 2, "f64"))
    ),
    Workload("haversine", HAVERSINE, dict(lat1=vec(-1, 1), lon1=vec(-1, 1), lat2=vec(-1, 1), lon2=vec(-1, 1))),
    Workload(
        "image_u8",
        "(cast(x, 'f32')*(1/255) - mu) / sd",
        dict(x=Input("u8", ("r", "c"), 0, 256), mu=row(0.4, 0.5), sd=row(0.2, 0.3)),
        cols=3,
    ),
    Workload("softmax", "softmax(x, axis=-1)", dict(x=mat()), cols=1024),
    Workload("layernorm", "layer_norm(x, g, b, eps=1e-5)", dict(x=mat(), g=row(0.5, 1.5), b=row()), cols=768),
    Workload("rmsnorm", "rms_norm(x, g, eps=1e-5)", dict(x=mat(), g=row(0.5, 1.5)), cols=4096),
    Workload("sum", "sum(x)", dict(x=vec(0, 1))),
    Workload("column_sum", "sum(x, axis=0)", dict(x=mat(0, 1))),
    Workload("transpose_add", "transpose(x) + y", dict(x=mat(), y=mat())),
    Workload("hash_i32", HASH, dict(x=vec(-(2**31), 2**31, "i32"))),
    Workload("matmul_512x512x512", "a @ b", dict(a=fixed(512, 512), b=fixed(512, 512))),
    Workload("matmul_128x768x3072", "a @ b", dict(a=fixed(128, 768), b=fixed(768, 3072))),
    Workload("matmul_1x768x3072", "a @ b", dict(a=fixed(1, 768), b=fixed(768, 3072))),
)


def matrix(dtype: str, lo: float = -5, hi: float = 5) -> Input:
    return Input(dtype, ("r", "c"), lo, hi)


ROW_SUM = "axis=-1, keepdims=True"

# Other programs, row lengths and dtypes, to show whether gains carry over.
OTHERS = (
    Workload("mish", "x * tanh(log1p(exp(x)))", dict(x=vec())),
    Workload("cross_entropy", "-(t*log(p) + (1.0 - t)*log(1.0 - p))", dict(p=vec(0.01, 0.99), t=vec(0, 1))),
    Workload("huber", "d = abs(x - y); where(d < 1.0, 0.5*d*d, d - 0.5)", dict(x=vec(), y=vec())),
    Workload("gaussian_f64", "z = (x - m) / s; exp(-0.5*z*z) / s", {k: vec(1, 3, "f64") for k in "xms"}),
    Workload("gate_f16", "sigmoid(a) * tanh(b)", dict(a=vec(dtype="f16"), b=vec(dtype="f16"))),
    Workload("quantise_u8", "cast(clamp(round(x*32.0) + 128.0, 0.0, 255.0), 'u8')", dict(x=vec())),
    Workload("mix_u8", "(a & b) + ((a ^ b) >> 1)", dict(a=vec(0, 256, "u8"), b=vec(0, 256, "u8"))),
    Workload("unit_vectors", f"x / sqrt(sum(x*x, {ROW_SUM}))", dict(x=mat(1, 2)), cols=3),
    Workload("softmax_10", "softmax(x, axis=-1)", dict(x=mat()), cols=10),
    Workload("softmax_197", "softmax(x * 0.125, axis=-1)", dict(x=mat()), cols=197),
    Workload("log_softmax_50257", f"z = x - max(x, {ROW_SUM}); z - log(sum(exp(z), {ROW_SUM}))", dict(x=mat()), 50257),
    Workload("distance_97", "d = x - y; sqrt(sum(d*d, axis=-1))", dict(x=mat(), y=mat()), cols=97),
    Workload("column_variance", "d = x - mean(x, axis=0, keepdims=True); mean(d*d, axis=0)", dict(x=mat()), cols=301),
    Workload("row_range_f64", "max(x, axis=-1) - min(x, axis=-1)", dict(x=matrix("f64")), cols=1001),
)
