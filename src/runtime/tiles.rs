//! Runs a loop nest tile by tile: stages what needs it, and calls the generated code.

use std::{ops::Range, sync::Arc};

use super::{
    Engine,
    copy::{self, Plane},
    executable::Bound,
    place::Place,
    threads::Division,
    workspace::{Needs, Workspace},
};
use crate::{
    backend::{Backend, Code, Operand, finish_streaming},
    error::Result,
    plan::{Access, Copying, LoopNest, Memory, Rows, ScratchRow, Stream, Sweep},
};

/// From this many columns on, it pays to do the first few apart so that the rest are stored aligned.
const ALIGNED_COLUMNS: usize = 2048;

/// A body's code, and the scratch rows that it takes after its operands.
pub(super) struct Compiled {
    pub code: Code,
    pub scratch: Vec<ScratchRow>,
}

pub(super) struct SweepCode {
    pub plain: Arc<Compiled>,
    streaming: Option<Arc<Compiled>>,
    /// Where each scratch operand lies in the workspace, and its row stride.
    pub scratch: Vec<[usize; 2]>,
    /// Where the code's own workspace lies.
    pub workspace: usize,
}

/// A task is one tile. They are numbered by the outer axes, then by rows, then by columns.
pub(super) struct TiledLoops {
    nest: LoopNest,
    code: Vec<SweepCode>,
    /// The tiles along each axis.
    grid: Vec<usize>,
    /// One sweep runs on the streams where they lie, so neighbouring tiles can run as one.
    is_direct: bool,
}

impl TiledLoops {
    /// Compiles the nest, and raises `needs` to cover it.
    pub(super) fn new(engine: &Engine, nest: LoopNest, needs: &mut Needs) -> Result<Self> {
        let tiling = &nest.tiling;
        let mut code = Vec::new();
        for sweep in &nest.sweeps {
            let plain = engine.compiled(&sweep.body)?;
            let streams = nest.wants_streaming && matches!(engine.backend(), Backend::Avx2 | Backend::Avx512);
            let streaming = streams.then(|| engine.compiled(&sweep.body.streaming())).transpose()?;
            let mut end = tiling.workspace;
            let place = |row: &ScratchRow| {
                let (start, pitch) = (end, row.pitch(tiling.tile[1]));
                end += (tiling.batch * pitch).next_multiple_of(64);
                [start, pitch]
            };
            let scratch: Vec<_> = plain.scratch.iter().map(place).collect();
            needs.bytes = needs
                .bytes
                .max(end + plain.code.workspace().max(streaming.as_ref().map_or(0, |it| it.code.workspace())));
            needs.operands = needs.operands.max(nest.streams.len()).max(sweep.operands.len() + scratch.len());
            code.push(SweepCode { plain, streaming, scratch, workspace: end });
        }
        let mut grid = tiling.sizes[..tiling.sizes.len() - 2].to_vec();
        grid.extend([0, 1].map(|axis| tiling.extent()[axis].div_ceil(tiling.tile[axis])));
        let is_direct = !nest.is_across() && nest.streams.iter().all(|stream| stream.tile.is_none());
        Ok(Self { nest, code, grid, is_direct })
    }

    pub(super) fn bytes(&self) -> usize {
        let code = self.code.iter().flat_map(|code| [Some(&code.plain), code.streaming.as_ref()]).flatten();
        code.map(|compiled| compiled.code.bytes()).sum::<usize>()
            + size_of_val(&self.nest.streams[..])
            + self.nest.sweeps.iter().map(|sweep| sweep.body.bytes()).sum::<usize>()
    }

    pub(super) fn division(&self) -> Division {
        Division { tasks: self.grid.iter().product(), work: self.nest.work, pieces_per_thread: 4 }
    }

    /// The code, its operands and its rows and columns, if the nest is one tile that needs nothing else.
    pub(super) fn as_one_call(&self) -> Option<(&SweepCode, &[Stream], [usize; 2])> {
        let (code, size) = (&self.code[0], self.as_called(self.nest.tiling.tile));
        let is_one_call = self.is_direct && self.division().tasks == 1 && self.batch(code) >= size[0];
        is_one_call.then_some((code, &self.nest.streams, size))
    }

    /// The most rows in one call.
    fn batch(&self, code: &SweepCode) -> usize {
        if code.scratch.is_empty() { usize::MAX } else { self.nest.tiling.batch }
    }

    fn as_called(&self, [rows, columns]: [usize; 2]) -> [usize; 2] {
        if self.nest.tiling.is_flat { [1, rows * columns] } else { [rows, columns] }
    }

    /// # Safety
    /// As for [`Stage::run`](super::executable::Stage::run).
    pub(super) unsafe fn run(&self, bound: Bound, mut tasks: Range<usize>, workspace: &mut Workspace) {
        let (tile, extent) = (self.nest.tiling.tile, self.nest.tiling.extent());
        let (mut place, mut staged_size) = (Place::of(tasks.start, &self.grid), [0; 2]);
        // The next tile is across, unless tiles are as wide as the whole.
        let axis = usize::from(self.grid.last() > Some(&1));
        while !tasks.is_empty() {
            let (outer, at) = place.parts();
            let (mut tiles, mut repeats) = ([1, 1], 1);
            if self.is_direct {
                tiles[axis] = tasks.len().min(self.grid[outer.len() + axis] - at[axis]);
            } else if self.nest.tiling.is_periodic && extent[0] > tile[0] {
                repeats = tasks.len().min(extent[0] / tile[0] - at[0]).max(1);
            }
            let start = [0, 1].map(|axis| at[axis] * tile[axis]);
            let size = [0, 1].map(|axis| (tiles[axis] * tile[axis]).min(extent[axis] - start[axis]));
            let [rows, columns] = self.as_called(size);
            // SAFETY: the tiles lie in the nest's extent, so each stream's part of them lies in its checked buffer.
            unsafe {
                self.stage_in(bound, outer, start, size, std::mem::replace(&mut staged_size, size) == size, workspace);
                for (sweep, code) in self.nest.sweeps.iter().zip(&self.code) {
                    self.sweep(sweep, code, [repeats * rows, columns], workspace);
                }
                self.stage_out(size, workspace);
            }
            tasks.start += tiles[axis] * repeats;
            place.advance(outer.len() + axis, tiles[axis] * repeats);
        }
    }

    /// Finds each stream's part of a tile, and fills the workspace tiles that are read.
    /// One that already holds the same elements, from a tile of the same size, is left alone.
    ///
    /// # Safety
    /// The tile lies in the extent, and `workspace` meets the needs.
    unsafe fn stage_in(
        &self,
        bound: Bound,
        outer: &[usize],
        start: [usize; 2],
        size: [usize; 2],
        is_same_size: bool,
        workspace: &mut Workspace,
    ) {
        let memory = workspace.memory();
        for (index, stream) in self.nest.streams.iter().enumerate() {
            let bytes = stream.dtype.size() as isize;
            let (source, steps) = stream.access.as_ref().map_or((std::ptr::null_mut(), [0; 2]), |access| {
                let along = |(&index, &stride): (&usize, &isize)| index as isize * stride;
                let to_slab: isize = outer.iter().zip(&access.strides).map(along).sum();
                let to_tile: isize = start.iter().zip(&access.steps()).map(along).sum();
                let offset = access.offset.wrapping_add_signed(to_slab + to_tile);
                (bound.address(access.memory, stream.dtype, offset), access.steps())
            });
            let is_held = std::mem::replace(&mut workspace.sources[index], source) == source && is_same_size;
            let seen = match stream.tile {
                None => Plane { address: source, steps },
                Some(tile) => Plane { address: memory.wrapping_add(tile.offset), steps: [tile.pitch as isize, 1] },
            };
            let rows_apart = if self.nest.tiling.is_periodic { steps[0] * size[0] as isize } else { seen.steps[0] };
            workspace.streams[index] = Operand { address: seen.address, row_stride: rows_apart * bytes };

            let size = stream.part_of(size);
            // SAFETY: both planes hold `size` elements of the stream's dtype, and one of them is in the workspace.
            unsafe {
                match (&stream.fill, &stream.access) {
                    (Some(value), _) => copy::fill(*value, seen, size),
                    _ if stream.tile.is_none() || stream.is_written || is_held => {}
                    (_, Some(Access { memory: Memory::Positions, .. })) => {
                        copy::count(stream.dtype, source.addr() / bytes as usize, steps, seen, size)
                    }
                    _ => transfer(stream, Plane { address: source, steps }, seen, size),
                }
            }
        }
    }

    /// # Safety
    /// `stage_in` has run for a tile of this size.
    unsafe fn stage_out(&self, size: [usize; 2], workspace: &mut Workspace) {
        for (index, stream) in self.nest.streams.iter().enumerate() {
            if let (true, Some(tile), Some(access)) = (stream.is_written, stream.tile, &stream.access) {
                let tile = Plane { address: workspace.streams[index].address, steps: [tile.pitch as isize, 1] };
                let buffer = Plane { address: workspace.sources[index], steps: access.steps() };
                // SAFETY: as in `stage_in`. The sweeps have written the whole tile.
                unsafe { transfer(stream, buffer, tile, stream.part_of(size)) }
            }
        }
    }

    /// # Safety
    /// `stage_in` has run for a tile with these rows and columns, or for the first of as many periodic tiles.
    unsafe fn sweep(
        &self,
        sweep: &Sweep,
        code: &SweepCode,
        [rows, mut columns]: [usize; 2],
        workspace: &mut Workspace,
    ) {
        let memory = workspace.memory();
        let operands = &mut workspace.operands[..sweep.operands.len() + code.scratch.len()];
        let scratch = code
            .scratch
            .iter()
            .map(|&[offset, pitch]| Operand { address: memory.wrapping_add(offset), row_stride: pitch as isize });
        let (mut rows, step) = match sweep.rows {
            Rows::First => (1, 1),
            Rows::Every(step) if step == rows => (1, 1),
            Rows::Every(step @ 2..) => (rows / step, step as isize),
            Rows::Every(_) => (rows, 1),
        };
        let own = sweep.operands.iter().map(|operand| {
            let Operand { address, row_stride } = workspace.streams[operand.stream];
            Operand {
                address: address.wrapping_offset(operand.row as isize * row_stride),
                row_stride: step * row_stride,
            }
        });
        operands.iter_mut().zip(own.chain(scratch)).for_each(|(slot, operand)| *slot = operand);
        let streams = || sweep.operands.iter().map(|operand| &self.nest.streams[operand.stream]);
        let is_result = |stream: &Stream| stream.is_written && stream.varies[1];
        let run = |compiled: &Compiled, operands: &[Operand], rows, columns| {
            // SAFETY: the operands are the body's streams and scratch rows, over no more than the staged tile and one batch.
            unsafe { compiled.code.run(operands, rows, columns, memory.wrapping_add(code.workspace)) }
        };

        if self.nest.direction.is_none() && rows == 1 && columns >= ALIGNED_COLUMNS {
            let first_result = streams().zip(&*operands).find(|(stream, _)| is_result(stream));
            let head = first_result
                .map_or(0, |(stream, operand)| operand.address.addr().wrapping_neg() % 64 / stream.dtype.size());
            if head > 0 {
                run(&code.plain, operands, 1, head);
                for (stream, operand) in streams().zip(&mut *operands).filter(|(stream, _)| stream.varies[1]) {
                    operand.address = operand.address.wrapping_add(head * stream.dtype.size());
                }
                columns -= head;
            }
        }
        let is_aligned = |operand: &Operand| {
            operand.address.addr().is_multiple_of(64) && (rows == 1 || operand.row_stride % 64 == 0)
        };
        let can_stream =
            || streams().zip(&*operands).all(|(stream, operand)| !is_result(stream) || is_aligned(operand));
        let (streaming, batch) = (code.streaming.as_ref().filter(|_| can_stream()), self.batch(code));
        loop {
            run(streaming.unwrap_or(&code.plain), operands, batch.min(rows), columns);
            if rows <= batch {
                break;
            }
            rows -= batch;
            for operand in &mut operands[..sweep.operands.len()] {
                operand.address = operand.address.wrapping_offset(batch as isize * operand.row_stride);
            }
        }
        if streaming.is_some() {
            finish_streaming();
        }
    }
}

/// Copies a staged stream's part of a tile: to its buffer if it is written, and else from it.
///
/// # Safety
/// Both planes hold `size` elements of the stream, and so do those of the streams that it leads.
unsafe fn transfer(stream: &Stream, buffer: Plane, tile: Plane, [rows, columns]: [usize; 2]) {
    let copy = |buffer, tile, size| {
        let (from, to) = if stream.is_written { (tile, buffer) } else { (buffer, tile) };
        // SAFETY: the caller's promise, and a tile lies in no buffer.
        unsafe { copy::copy(stream.dtype, from, to, size) }
    };
    let is_one_row = [buffer, tile].iter().all(|plane| plane.steps[0] == plane.steps[1] * columns as isize);
    let [rows, columns] = if is_one_row { [1, rows * columns] } else { [rows, columns] };
    match stream.tile.map(|tile| tile.copying) {
        Some(Copying::Leading { streams, gap }) => (0..rows as isize).for_each(|row| {
            let start =
                |plane: Plane| plane.address.wrapping_offset(row * plane.steps[0] * stream.dtype.size() as isize);
            let buffer = Plane { address: start(buffer), steps: [streams as isize, 1] };
            copy(buffer, Plane { address: start(tile), steps: [1, gap] }, [columns, streams]);
        }),
        Some(Copying::Led) => {}
        _ => copy(buffer, tile, [rows, columns]),
    }
}
