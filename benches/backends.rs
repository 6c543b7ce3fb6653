//! The interpreter, libm callouts and each back end, on one thread: `cargo bench --bench backends`.

use std::fmt;

use divan::{Bencher, counter::ItemsCount};
use tensorlift::{AlignedBuffer, Backend, Call, DType, Engine, Graph, Layout, Math, Tensor};

/// The inputs stay in the second-level cache.
const SHAPE: [usize; 2] = [64, 1024];
const ELEMENTS: usize = SHAPE[0] * SHAPE[1];

const PROGRAMS: [&str; 5] = ["1.5*a + 0.3*b", "exp(a)", "gelu(a)", "silu(a) * b", "softmax(a + b)"];

#[derive(Clone, Copy)]
struct Case {
    program: &'static str,
    backend: Backend,
    math: Math,
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        PROGRAMS.into_iter().flat_map(|program| {
            let libm = Backend::Cranelift.resolve().map(|backend| Self { program, backend, math: Math::Libm });
            Backend::available().map(move |backend| Self { program, backend, math: Math::Vector }).chain(libm)
        })
    }

    fn engine(self) -> Engine {
        Engine::builder().backend(self.backend).math(self.math).build().unwrap()
    }

    fn prepare(self, engine: &Engine) -> Call {
        let graph = Graph::parse(self.program, &[("a", DType::F32), ("b", DType::F32)]).unwrap();
        let layout = || Layout::contiguous(&SHAPE).unwrap();
        engine.kernel(graph).prepare(&[layout(), layout()], &[layout()]).unwrap()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}{}", self.program, self.backend, if self.math == Math::Libm { "+libm" } else { "" })
    }
}

/// From text to a prepared call, on an empty cache.
#[divan::bench(args = Case::all())]
fn compile(bencher: Bencher, case: Case) {
    bencher.with_inputs(|| case.engine()).bench_local_refs(|engine| case.prepare(engine));
}

/// The same, when the cache has the kernel.
#[divan::bench(args = Case::all())]
fn cache_hit(bencher: Bencher, case: Case) {
    let engine = case.engine();
    case.prepare(&engine);
    bencher.bench_local(|| case.prepare(&engine));
}

/// One prepared call, into an output that is already allocated.
#[divan::bench(args = Case::all())]
fn run(bencher: Bencher, case: Case) {
    let engine = case.engine();
    let [a, b, mut output] = [1, 2, 3].map(|seed| {
        let values = Tensor::randn(&SHAPE, DType::F32, seed);
        let fill = |bytes: &mut [u8]| bytes.copy_from_slice(values.as_bytes().unwrap());
        AlignedBuffer::new(&engine, DType::F32, ELEMENTS, fill).unwrap()
    });
    let mut call = case.prepare(&engine);
    let (inputs, mut outputs) = ([a.buffer(), b.buffer()], [output.buffer_mut()]);
    bencher.counter(ItemsCount::new(ELEMENTS)).bench_local(|| call.run(&inputs, &mut outputs).unwrap());
}

fn main() {
    divan::main();
}
