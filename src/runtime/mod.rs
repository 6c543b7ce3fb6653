//! The embedder's API: an engine with its caches, and kernels that run on borrowed buffers.

mod aligned;
mod buffer;
mod cache;
mod call;
mod copy;
mod direct;
mod engine;
mod executable;
mod explain;
mod kernel;
mod memory;
mod part;
mod place;
mod routines;
mod signature;
mod threads;
mod tiles;
mod transpose;
mod workspace;

pub use aligned::AlignedBuffer;
pub use buffer::{Buffer, BufferMut, View, ViewMut};
pub use cache::CacheStats;
pub use call::Call;
pub use engine::{Engine, EngineBuilder, MAX_THREADS};
pub use explain::Explanation;
pub use kernel::Kernel;
pub(crate) use memory::Block;
pub use part::Part;
