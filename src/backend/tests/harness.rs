//! Runs a nest on every back end, between guard pages, and compares each with the interpreter.

use std::sync::OnceLock;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use fastrand::Rng;
use region::Protection;

use crate::{
    backend::{Backend, Code, Executable, Operand, cranelift, finish_streaming, interp::Interpreter},
    dtype::{Constant, DType},
    plan::nest::{Nest, StoreKind},
};

/// What the operands hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Data {
    /// Limits, ties, subnormals, NaN and random bits.
    Wild,
    /// Floats of about one, whose sums and products stay finite and depend on their order.
    Tame,
}

pub(super) fn sample(dtype: DType, data: Data, rng: &mut Rng) -> Constant {
    let sign = if rng.bool() { 1.0 } else { -1.0 };
    let near = |constant: Constant, rng: &mut Rng| {
        Constant::from_bits(dtype, constant.bits().wrapping_add_signed([0, 0, 1, -1][rng.usize(..4)]))
    };
    if dtype == DType::Bool {
        return rng.bool().into();
    }
    if data == Data::Tame && dtype.is_float() {
        return Constant::new(sign * (rng.f64() - 0.5).exp2()).cast(dtype);
    }
    // A few significant bits and then a one are a tie for some narrower dtype.
    let digits = [1, 2, 9, 12, 25, 54][rng.usize(..6)];
    let tie = rng.u64(..) >> (64 - digits) | 1 | 1 << (digits - 1);
    match (rng.u8(..8), dtype.is_float()) {
        (0, _) => Constant::from_bits(dtype, rng.u64(..)),
        (1, _) => Constant::from_bits(dtype, rng.u64(..) >> rng.u32(..64)),
        (2, _) => near([dtype.lowest(), dtype.highest(), dtype.zero(), dtype.one()][rng.usize(..4)], rng),
        (3, true) => Constant::new(sign * [0.0, f64::INFINITY, f64::NAN, 65520.0, 0.5][rng.usize(..5)]).cast(dtype),
        (4, true) => {
            near(Constant::new(sign * 2f64.powi([7, 8, 15, 16, 31, 32, 63, 64][rng.usize(..8)])).cast(dtype), rng)
        }
        (5 | 6, true) => {
            let top = [rng.i32(-28..68), rng.i32(-152..-120), 128][rng.usize(..16).saturating_sub(13)];
            near(Constant::new(sign * tie as f64 * 2f64.powi(top - digits)).cast(dtype), rng)
        }
        (_, true) => Constant::new(sign * rng.f64() * 300.0).cast(dtype),
        (3 | 4, false) => {
            let bits = tie << rng.i32(0..=(dtype.bits() as i32 - digits).max(0));
            near(Constant::from_bits(dtype, if rng.bool() { bits } else { bits.wrapping_neg() }), rng)
        }
        (_, false) => Constant::new(rng.i32(-2..dtype.bits() as i32 + 2)).cast(dtype),
    }
}

/// Room for an operand, with a page that cannot be touched on each side.
struct Guarded {
    pages: region::Allocation,
    room: usize,
}

impl Guarded {
    fn new(bytes: usize) -> Self {
        let (page, room) = (region::page::size(), bytes.next_multiple_of(region::page::size()));
        let pages = region::alloc(room + 2 * page, Protection::NONE).unwrap();
        // SAFETY: these pages are within the mapping, which nothing else uses.
        unsafe { region::protect(pages.as_ptr::<u8>().wrapping_add(page), room, Protection::READ_WRITE).unwrap() };
        Self { pages, room }
    }

    /// `bytes` that touch one of the guards.
    fn place(&mut self, bytes: usize, at_end: bool) -> &mut [u8] {
        let start = region::page::size() + if at_end { self.room - bytes } else { 0 };
        // SAFETY: this is within the part that `new` made writable, and it is borrowed as `self` is.
        unsafe { std::slice::from_raw_parts_mut(self.pages.as_mut_ptr::<u8>().add(start), bytes) }
    }
}

pub(super) struct Case {
    pub nest: Nest,
    /// Operands whose rows are all the same memory.
    pub shared_rows: Vec<u32>,
}

/// `TENSORLIFT_BACKEND` names the one back end to test, which saves much time under an emulator.
fn only() -> Option<Backend> {
    std::env::var("TENSORLIFT_BACKEND").ok().map(|name| name.parse::<Backend>().and_then(Backend::resolve).unwrap())
}

/// Compiles for the CPUs that this one is not.
pub(super) fn compile_for_others(nest: &Nest) {
    if only().is_some() {
        return;
    }
    static OTHERS: OnceLock<OwnedTargetIsa> = OnceLock::new();
    let arm =
        OTHERS.get_or_init(|| cranelift::configure(isa::lookup_by_name("aarch64-unknown-linux-gnu").unwrap()).unwrap());
    cranelift::compile(cranelift::lowered(nest, &**arm), &**arm)
        .unwrap_or_else(|error| panic!("aarch64: {error}\n{nest}"));
    #[cfg(target_arch = "x86_64")]
    for target in [crate::lower::Target::Avx2, crate::lower::Target::Avx512] {
        let lowered = crate::backend::wide::lowered(nest, target);
        cranelift_codegen::verify_function(&lowered.function, arm.flags()).unwrap();
        crate::backend::wide::compile(&lowered, target).unwrap_or_else(|error| panic!("{target:?}: {error}\n{nest}"));
    }
}

/// The back ends that can run here, and Cranelift as it is on the oldest x86-64 that it takes.
fn compile_for_here(nest: &Nest) -> Vec<(&'static str, Code)> {
    let generators = Backend::available().filter_map(|backend| Some((backend.name(), backend.generator().unwrap()?)));
    #[cfg(target_arch = "x86_64")]
    let generators = generators.chain([("cranelift on SSE4.1", {
        use cranelift_codegen::settings::Configurable;
        static OLDEST: OnceLock<OwnedTargetIsa> = OnceLock::new();
        crate::backend::Generator::Cranelift(&**OLDEST.get_or_init(|| {
            let mut builder = isa::lookup(target_lexicon::Triple::host()).unwrap();
            builder.enable("sse41").unwrap();
            cranelift::configure(builder).unwrap()
        }))
    })]);
    let compile = |(name, generator): (_, crate::backend::Generator)| {
        let code = generator.compile(nest).unwrap_or_else(|error| panic!("{name}: {error}\n{nest}"));
        (name, Code::Compiled(Executable::new(&code).unwrap()))
    };
    generators.filter(|(name, _)| only().is_none_or(|only| only.name() == *name)).map(compile).collect()
}

impl Case {
    /// Runs each shape, as rows and columns.
    pub(super) fn check(self, data: Data, shapes: &[(usize, usize)], seed: u64) {
        let Self { nest, shared_rows } = self;
        let (text, dtypes) = (nest.to_string(), nest.operands.clone());
        let streams = nest.passes.iter().flat_map(|pass| &pass.stores).any(|store| store.kind == StoreKind::Streaming);
        let compiled = compile_for_here(&nest);
        let interpreted = Code::Interpreted(Interpreter::new(nest));
        let mut workspace = Guarded::new(interpreted.workspace().max(1));
        let workspace = workspace.place(0, false).as_mut_ptr();

        // Streaming needs each row on a cache line.
        let stride =
            |columns: usize, dtype: DType| (columns * dtype.size()).next_multiple_of(if streams { 64 } else { 1 });
        let most = |dtype| shapes.iter().map(|&(rows, columns)| rows * stride(columns, dtype)).max().unwrap();
        let mut buffers: Vec<Guarded> = dtypes.iter().map(|&dtype| Guarded::new(most(dtype))).collect();
        let rng = &mut Rng::with_seed(seed);
        let mut fill = |&dtype: &DType| {
            let mut bytes = Vec::with_capacity(most(dtype));
            while bytes.len() < most(dtype) {
                bytes.extend(&sample(dtype, data, rng).bits().to_le_bytes()[..dtype.size()]);
            }
            bytes
        };
        let samples: Vec<Vec<u8>> = dtypes.iter().map(&mut fill).collect();

        for &(rows, columns) in shapes {
            let (at_end, start) = (rng.u8(..4) > 0, rng.f64());
            let mut run = |code: &Code| -> Vec<Vec<u8>> {
                let mut place = |(index, (buffer, &dtype)): (usize, (&mut Guarded, &DType))| {
                    let (stride, size) = (stride(columns, dtype), dtype.size());
                    let memory = buffer.place(rows * stride, at_end);
                    let skip = (start * (samples[index].len() - memory.len()) as f64) as usize / size * size;
                    memory.copy_from_slice(&samples[index][skip..][..memory.len()]);
                    let row_stride = if shared_rows.contains(&(index as u32)) { 0 } else { stride as isize };
                    Operand { address: memory.as_mut_ptr(), row_stride }
                };
                let operands: Vec<Operand> = buffers.iter_mut().zip(&dtypes).enumerate().map(&mut place).collect();
                // SAFETY: each operand has all its rows, and the workspace starts a page.
                unsafe { code.run(&operands, rows, columns, workspace) };
                finish_streaming();
                let results = buffers.iter_mut().zip(&dtypes);
                results.map(|(buffer, &dtype)| buffer.place(rows * stride(columns, dtype), at_end).to_vec()).collect()
            };
            let expected = run(&interpreted);
            for (name, code) in &compiled {
                let found = run(code);
                if let Some(fault) = first_difference(&dtypes, &expected, &found) {
                    panic!("{text}\n{name}, seed {seed}, {rows} rows of {columns}: {fault}");
                }
            }
        }
    }
}

fn first_difference(dtypes: &[DType], expected: &[Vec<u8>], found: &[Vec<u8>]) -> Option<String> {
    let element = |buffers: &[Vec<u8>], operand: usize, index: usize| {
        let bytes = buffers[operand].chunks(dtypes[operand].size()).nth(index)?;
        let constant =
            Constant::from_le_bytes(if dtypes[operand] == DType::Bool { DType::U8 } else { dtypes[operand] }, bytes)?;
        Some(if constant.get::<f64>().is_nan() { Constant::new(f64::NAN) } else { constant })
    };
    (0..dtypes.len()).filter(|&operand| expected[operand] != found[operand]).find_map(|operand| {
        let mut indices = 0..expected[operand].len() / dtypes[operand].size();
        let index = indices.find(|&index| element(expected, operand, index) != element(found, operand, index))?;
        let [expected_here, found] = [expected, found].map(|buffers| element(buffers, operand, index).unwrap());
        let column: Vec<_> = (0..dtypes.len().min(3)).filter_map(|input| element(expected, input, index)).collect();
        Some(format!(
            "operand {operand}[{index}] is {found:?}, not {expected_here:?}; the first operands hold {column:?}"
        ))
    })
}
