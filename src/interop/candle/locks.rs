//! Runs a kernel while holding the lock of every storage that it touches.
//!
//! Tensors may share a storage, and its lock is not reentrant. So each is locked once, and in the order of their
//! addresses, which keeps two fused ops from waiting for each other.

use std::{cell::RefCell, ptr};

use candle_core::{CpuStorage, InplaceOp1, Result, Storage, Tensor, bail};

use super::{argument::Operand, storage::Elements};
use crate::{
    error::{Error, ErrorKind},
    graph::{Layout, Strides},
    runtime::{Buffer, BufferMut, Kernel, View, ViewMut},
};

/// Candle lends a write lock only to a callback, so each target takes some stack.
const MOST_TARGETS: usize = 256;

/// Where a tensor's elements lie.
struct Place<'a> {
    tensor: &'a Tensor,
    /// The address of its storage, which is the same for every tensor that shares it.
    storage: usize,
    layout: Layout,
    is_written: bool,
}

impl<'a> Place<'a> {
    fn new(tensor: &'a Tensor, is_written: bool) -> Result<Self> {
        if !tensor.device().is_cpu() {
            bail!("a fused op runs on the CPU, and a tensor is on {:?}", tensor.device().location());
        }
        let (storage, layout) = tensor.storage_and_layout();
        let strides: Strides = layout.stride().iter().map(|&stride| stride as isize).collect();
        let layout = Layout::new(layout.dims(), &strides, layout.start_offset())?;
        Ok(Self { tensor, storage: ptr::from_ref::<Storage>(&storage).addr(), layout, is_written })
    }

    fn may_overlap(&self, other: &Self) -> bool {
        let starts_before_end = |a: &Self, b: &Self| a.layout.offset() < b.layout.span();
        self.storage == other.storage && starts_before_end(self, other) && starts_before_end(other, self)
    }
}

enum Source<'a> {
    Tensor(Place<'a>),
    Target(usize),
    Scalar(Buffer<'a>),
}

impl<'a> Source<'a> {
    fn new(index: usize, operand: &'a Operand, targets: &[Place]) -> Result<Self> {
        let place = match operand {
            Operand::Tensor(tensor) => Place::new(tensor, false)?,
            Operand::Scalar(dtype, bits) => {
                // SAFETY: a `u64` is aligned for every dtype, and its first bytes are the value.
                return Ok(Self::Scalar(unsafe { Buffer::from_raw(*dtype, ptr::from_ref(bits).cast(), 1) }));
            }
        };
        match targets.iter().position(|target| target.may_overlap(&place)) {
            None => Ok(Self::Tensor(place)),
            Some(target) if targets[target].layout == place.layout => Ok(Self::Target(target)),
            Some(target) => bail!("input {index}: it overlaps output {target} in another layout\nhelp: copy() it"),
        }
    }
}

/// The kernel's outputs are `fresh` and then `targets`, of which one is empty.
pub(super) fn run(kernel: &Kernel, operands: &[Operand], targets: &[&Tensor], fresh: Vec<ViewMut>) -> Result<()> {
    if targets.len() > MOST_TARGETS {
        let what = format!("a count of {} targets", targets.len());
        return Err(Error::from(ErrorKind::Limit { what, limit: MOST_TARGETS }).into());
    }
    let targets = targets.iter().map(|target| Place::new(target, true)).collect::<Result<Vec<_>>>()?;
    for (index, target) in targets.iter().enumerate() {
        if let Some(earlier) = targets[..index].iter().position(|earlier| earlier.may_overlap(target)) {
            bail!("output {index}: it overlaps output {earlier}");
        }
    }
    let sources = operands.iter().enumerate().map(|(index, operand)| Source::new(index, operand, &targets));
    let sources = sources.collect::<Result<Vec<_>>>()?;

    let read = sources.iter().filter_map(|source| if let Source::Tensor(place) = source { Some(place) } else { None });
    let mut claims: Vec<_> = targets.iter().chain(read).collect();
    claims.sort_unstable_by_key(|place| (place.storage, !place.is_written));
    claims.dedup_by_key(|place| place.storage);

    let mut fresh = Some(fresh);
    with_locks(&claims, &mut Vec::with_capacity(claims.len()), &mut |held| {
        let elements = |place: &Place| held[claims.partition_point(|claim| claim.storage < place.storage)];
        let mut inputs = Vec::with_capacity(sources.len());
        for source in &sources {
            inputs.push(match source {
                Source::Tensor(place) => {
                    let Elements { dtype, address, len } = elements(place);
                    // SAFETY: the storage is locked, and no target overlaps this tensor.
                    View::with_layout(unsafe { Buffer::from_raw(dtype, address, len) }, &place.layout)
                }
                &Source::Target(index) => View::in_place(index),
                &Source::Scalar(buffer) => View::with_layout(buffer, Layout::scalar()),
            });
        }
        let mut outputs: Vec<ViewMut> = fresh.take().unwrap_or_default();
        for place in &targets {
            let Elements { dtype, address, len } = elements(place);
            // SAFETY: the storage is locked for writing, and no other view overlaps this one.
            let buffer = unsafe { BufferMut::from_raw(dtype, address, len, true) };
            outputs.push(ViewMut::with_layout(buffer, &place.layout));
        }
        Ok(kernel.run(&inputs, &mut outputs)?)
    })
}

/// Locks the storage of each claim, adds its elements to `held`, and then calls `work` with them all.
fn with_locks(
    claims: &[&Place],
    held: &mut Vec<Elements>,
    work: &mut dyn FnMut(&[Elements]) -> Result<()>,
) -> Result<()> {
    let mut guards = Vec::new();
    for (index, claim) in claims.iter().enumerate() {
        if claim.is_written {
            return claim.tensor.inplace_op1(&WhileLocked(RefCell::new(&mut |storage| {
                held.push(Elements::to_write(storage)?);
                with_locks(&claims[index + 1..], held, work)
            })));
        }
        let (guard, _) = claim.tensor.storage_and_layout();
        let Storage::Cpu(storage) = &*guard else { unreachable!("a place is on the CPU") };
        held.push(Elements::to_read(storage)?);
        guards.push(guard);
    }
    work(held)
}

type Callback<'a> = &'a mut dyn FnMut(&mut CpuStorage) -> Result<()>;

struct WhileLocked<'a>(RefCell<Callback<'a>>);

impl InplaceOp1 for WhileLocked<'_> {
    fn name(&self) -> &'static str {
        "tensorlift"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &candle_core::Layout) -> Result<()> {
        (self.0.borrow_mut())(storage)
    }
}
