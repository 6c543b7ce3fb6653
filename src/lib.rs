//! A JIT-compiling CPU tensor engine. It fuses a computation, compiles it through Cranelift IR, and runs it at the
//! CPU's full vector width, with the same bits on every [`Backend`].
//!
//! | To | Use |
//! |---|---|
//! | Compute on arrays, as in NumPy | [`Tensor`] |
//! | Run fused code on memory that you own | [`Engine`], [`Kernel`] and [`Call`] |
//! | Build a computation op by op | [`Graph`], with [`UOp`], [`BOp`] and [`TOp`] |
//! | Run programs in text | [`Engine::compile`] and [`lang::Session`] |

#[cfg(target_endian = "big")]
compile_error!("tensorlift needs a little-endian target");

// Each module imports only from those above it, but `dtype` and `error` know each other.
mod float_env;

mod dtype;
mod error;

#[doc(hidden)]
pub mod allocation;

mod prim;

mod math;

mod ops;

mod graph;

mod plan;

mod lower;

mod backend;

mod runtime;

mod tensor;

#[cfg(feature = "io")]
pub mod io;

pub mod lang;

#[cfg(any(feature = "candle", feature = "ndarray"))]
pub mod interop;

pub use backend::Backend;
pub use dtype::{Constant, DType, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use graph::{Attribute, Axes, Graph, Index, Lanewise, Layout, MAX_RANK, NodeId, Op, Reduction, ViewOp};
pub use half::{bf16, f16};
pub use ops::{BOp, Param, ScalarOp, TOp, UOp};
pub use plan::Input;
pub use prim::Math;
pub use runtime::{
    AlignedBuffer, Buffer, BufferMut, CacheStats, Call, Engine, EngineBuilder, Explanation, Kernel, MAX_THREADS, Part,
    View, ViewMut,
};
pub use tensor::{Literal, Operand, Tensor};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
