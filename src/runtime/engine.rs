//! The engine: settings, caches and threads.
#![forbid(unsafe_code)]

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use quick_cache::Equivalent;
use smallvec::SmallVec;

use super::{
    Block, CacheStats, Kernel, View, ViewMut, cache::Cache, executable::Executable, kernel::Source, memory::Pool,
    signature::Signature, threads::Crew, tiles::Compiled,
};
use crate::{
    backend::{Backend, Code},
    dtype::DType,
    error::{ErrorKind, Result},
    float_env::DefaultFloatEnv,
    graph::{Graph, Lanewise},
    plan::Body,
    prim::Math,
};

/// The most threads that an engine takes.
pub const MAX_THREADS: usize = 1024;

/// Compiles, caches and runs kernels. Clones share one cache, and engines share nothing.
///
/// ```
/// use tensorlift::{DType, Engine, UOp, View, ViewMut};
///
/// let engine = Engine::new();
/// let leaky = engine.op(UOp::LeakyRelu, DType::F32, &[0.5])?;
/// let (x, mut y) = ([-2f32, 3.0], [0f32; 2]);
/// leaky.run(&[View::new(&x)], &mut [ViewMut::new(&mut y)])?;
/// assert_eq!(y, [-1.0, 3.0]);
/// assert_eq!(engine.cache_stats().compiles, 1);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    settings: EngineBuilder,
    backend: Backend,
    ops: Cache<OpKey, Source>,
    plans: Cache<(Graph, Signature), Executable>,
    code: Cache<Body, Compiled>,
    pool: Arc<Pool>,
    crew: Crew,
    interrupts: AtomicUsize,
    fallbacks: AtomicUsize,
}

/// Tells a run whether [`Engine::interrupt`] was called since it began.
#[derive(Clone, Copy)]
pub(super) struct Watch<'a> {
    interrupts: &'a AtomicUsize,
    before: usize,
}

impl Watch<'_> {
    pub(super) fn check(self) -> Result<()> {
        if self.interrupts.load(Relaxed) == self.before { Ok(()) } else { Err(ErrorKind::Interrupted.into()) }
    }
}

/// Parameters are compared by their bits.
type OpKey = (Lanewise, DType, SmallVec<[u64; 2]>);

/// The settings of an [`Engine`].
///
/// ```
/// use tensorlift::{Backend, Engine};
///
/// let engine = Engine::builder().backend(Backend::Interp).threads(2).build()?;
/// assert_eq!((engine.backend(), engine.threads()), (Backend::Interp, 2));
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineBuilder {
    backend: Backend,
    math: Math,
    threads: usize,
    cache_bytes: usize,
}

impl EngineBuilder {
    /// The default is [`Backend::Auto`].
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The default is [`Math::Vector`].
    pub fn math(self, math: Math) -> Self {
        Self { math, ..self }
    }

    /// How many threads share a large run, the caller's included. The default is 1, and 0 is one for each core.
    /// The others are started when a run first needs them.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The bound on cached code and plans. The default is 128 MiB.
    pub fn cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes, ..self }
    }

    /// Fails if a named back end cannot run here, or for more than [`MAX_THREADS`].
    pub fn build(self) -> Result<Engine> {
        let threads = match self.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS),
            1..=MAX_THREADS => self.threads,
            more => {
                return Err(ErrorKind::Limit { what: format!("a count of {more} threads"), limit: MAX_THREADS }.into());
            }
        };
        Ok(Engine(Arc::new(Shared {
            backend: self.backend.resolve()?,
            ops: Cache::new(self.cache_bytes / 8),
            plans: Cache::new(self.cache_bytes / 2),
            code: Cache::new(self.cache_bytes / 8 * 3),
            pool: Arc::default(),
            crew: Crew::new(threads),
            interrupts: AtomicUsize::new(0),
            fallbacks: AtomicUsize::new(0),
            settings: self,
        })))
    }
}

impl Engine {
    /// An engine with the widest back end that this CPU has, which runs on the calling thread.
    pub fn new() -> Self {
        Self::builder().build().expect("the defaults hold everywhere")
    }

    /// Other settings.
    pub fn builder() -> EngineBuilder {
        EngineBuilder { backend: Backend::Auto, math: Math::Vector, threads: 1, cache_bytes: 128 << 20 }
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> EngineBuilder {
        self.0.settings.clone()
    }

    /// The back end that runs. It is never `Auto`, so it tells when that fell back to the interpreter.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// How transcendental functions are computed.
    pub fn math(&self) -> Math {
        self.0.settings.math
    }

    /// How many threads share a large run.
    pub fn threads(&self) -> usize {
        self.0.crew.threads()
    }

    /// The kernel of one op, found by `(op, dtype, params)`. Parameters left out take their defaults.
    #[inline]
    pub fn op(&self, op: impl Into<Lanewise>, dtype: DType, params: &[f64]) -> Result<Kernel> {
        let key = (op.into(), dtype, params.iter().map(|param| param.to_bits()).collect());
        // The weight is for the last plan and code, which a kernel keeps at hand.
        let make = || Ok((Source::new(Graph::of(key.0, dtype, params)?), 8 << 10));
        let source = self.0.ops.get(&key).map_or_else(|| self.0.ops.get_or_make(&key, make), Ok)?;
        Ok(Kernel::new(self.clone(), source))
    }

    /// The kernel of a whole graph. Code is made when it first meets the layouts of its operands.
    pub fn kernel(&self, graph: Graph) -> Kernel {
        Kernel::new(self.clone(), Arc::new(Source::new(graph)))
    }

    /// Runs a graph once. A graph and layouts that ran before are neither planned nor compiled again.
    pub fn run(&self, graph: &Graph, inputs: &[View], outputs: &mut [ViewMut]) -> Result<()> {
        self.executable_for(graph, inputs, outputs)?.run_views(self, inputs, outputs)
    }

    /// Makes the runs now in progress on this engine end soon, with [`ErrorKind::Interrupted`].
    /// Their outputs are left partly written.
    pub fn interrupt(&self) {
        self.0.interrupts.fetch_add(1, Relaxed);
    }

    /// What the cache holds and has done.
    pub fn cache_stats(&self) -> CacheStats {
        let mut stats = CacheStats { fallbacks: self.0.fallbacks.load(Relaxed) as u64, ..CacheStats::default() };
        self.0.ops.count_into(&mut stats);
        stats.plans = self.0.plans.count_into(&mut stats);
        stats.compiles = self.0.code.count_into(&mut stats);
        stats
    }

    /// Empties the cache, and frees the memory kept for reuse. Code is freed when no kernel or call uses it.
    pub fn clear_cache(&self) {
        self.0.ops.clear();
        self.0.plans.clear();
        self.0.code.clear();
        self.0.pool.clear();
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<Block> {
        self.0.pool.allocate(bytes)
    }

    pub(super) fn crew(&self) -> &Crew {
        &self.0.crew
    }

    pub(super) fn watch(&self) -> Watch<'_> {
        Watch { interrupts: &self.0.interrupts, before: self.0.interrupts.load(Relaxed) }
    }

    pub(super) fn executable_for(
        &self,
        graph: &Graph,
        inputs: &[View],
        outputs: &[ViewMut],
    ) -> Result<Arc<Executable>> {
        match self.0.plans.get(&Lookup { graph, inputs, outputs }) {
            Some(executable) => Ok(executable),
            None => self.executable(graph, Signature::of(inputs, outputs)),
        }
    }

    #[cold]
    pub(super) fn executable(&self, graph: &Graph, signature: Signature) -> Result<Arc<Executable>> {
        let key = (graph.clone(), signature);
        self.0.plans.get_or_make(&key, || {
            // Expanding an op computes with floats too.
            let _environment = DefaultFloatEnv::enter();
            let executable = Executable::new(self, graph, key.1.clone())?;
            let bytes = executable.bytes() + size_of_val(graph.nodes());
            Ok((executable, bytes))
        })
    }

    pub(super) fn compiled(&self, body: &Body) -> Result<Arc<Compiled>> {
        self.0.code.get_or_make(body, || {
            let (nest, scratch) = body.expand(self.math());
            let code = Code::compile(nest, self.0.settings.backend)?;
            if matches!(code, Code::Interpreted(_)) && self.backend() != Backend::Interp {
                self.0.fallbacks.fetch_add(1, Relaxed);
            }
            let bytes = code.bytes() + body.bytes();
            Ok((Compiled { code, scratch }, bytes))
        })
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("backend", &self.backend())
            .field("math", &self.math())
            .field("threads", &self.threads())
            .finish()
    }
}

/// The key of a plan, borrowed from a call's arguments.
struct Lookup<'a> {
    graph: &'a Graph,
    inputs: &'a [View<'a>],
    outputs: &'a [ViewMut<'a>],
}

impl Hash for Lookup<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.graph.hash(state);
        Signature::hash_parts(
            self.inputs.iter().map(View::input),
            self.outputs.iter().map(|output| &*output.layout),
            state,
        );
    }
}

impl Equivalent<(Graph, Signature)> for Lookup<'_> {
    fn equivalent(&self, (graph, signature): &(Graph, Signature)) -> bool {
        self.graph == graph && signature.fits(self.inputs, self.outputs)
    }
}
