//! Orders a kernel's axes and cuts them into tiles.
//!
//! Generated code runs on one tile of rows and columns, and needs each operand contiguous or constant along a row.
//! An operand that is neither is staged: copied to or from a dense tile that stays in the cache.

use std::cmp::Reverse;

use super::{
    Memory,
    flow::Direction,
    stream::{Access, Copying, Stream, Tile},
};
use crate::graph::Shape;

/// The elements of a tile that stages nothing. Neighbouring ones are run as one, so this only divides work.
const DIRECT_TILE: usize = 4096;

/// The bytes of staged tiles, which share the first-level cache with the data that streams through it.
const STAGED_BYTES: usize = 16 << 10;

/// A transpose that fills several tiles of this height and size has those. They lie in the second-level cache, and
/// read memory in long runs.
const LARGE_SIDE: usize = 128;
const LARGE_BYTES: usize = 128 << 10;

/// Rows shorter than this are laid end to end, whatever has to be staged for it.
const SHORT_ROW: usize = 16;

/// Rows shorter than this are laid end to end if only repeated rows have to be staged, which happens once.
const MEDIUM_ROW: usize = 128;

/// The bytes of an operand that a kernel with several passes takes through each of them in turn, and the most rows.
/// One row's reduction then finishes while the next row is read.
const BATCH_BYTES: usize = 8 << 10;
const BATCH_ROWS: usize = 16;

/// The elements of a tile that stages only repeated rows, which is done on each run.
const PERIOD: usize = 512;

/// Tiles start a multiple of this many elements apart, so that each is as aligned as the first.
const ALIGNMENT: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    /// The outer axes, then rows, then columns.
    pub sizes: Shape,
    /// The rows and columns of a whole tile.
    pub tile: [usize; 2],
    /// The rows that scratch has room for.
    pub batch: usize,
    /// A tile's rows lie end to end, and run as one long row.
    pub is_flat: bool,
    /// It is flat, and every tile stages the same repeated rows. So whole tiles can run as the rows of one call.
    pub is_periodic: bool,
    /// The bytes of all the tiles in the workspace.
    pub workspace: usize,
}

fn accesses(streams: &[Stream]) -> impl Iterator<Item = &Access> + Clone {
    streams.iter().filter_map(|stream| stream.access.as_ref())
}

impl Tiling {
    /// Chooses the axes, and rewrites each stream's strides to match. `reduced` is an axis of `sizes`.
    pub(super) fn new(sizes: &[usize], reduced: Option<(usize, Direction)>, streams: &mut [Stream]) -> Self {
        let mut sizes = Shape::from(sizes);
        let mut free = merge_axes(&mut sizes, reduced.map(|(axis, _)| axis), streams);
        let [rows, columns] = match reduced {
            Some((axis, Direction::Along)) => [take_rows(&mut free, &sizes, Some(axis), streams), Some(axis)],
            Some((axis, Direction::Across)) => [Some(axis), take_columns(&mut free, &sizes, true, streams)],
            None => {
                let columns = take_columns(&mut free, &sizes, false, streams);
                [take_rows(&mut free, &sizes, columns, streams), columns]
            }
        };
        let order = || free.iter().map(|&axis| Some(axis)).chain([rows, columns]);
        let sizes: Shape = order().map(|axis| axis.map_or(1, |axis| sizes[axis])).collect();
        for access in streams.iter_mut().filter_map(|stream| stream.access.as_mut()) {
            access.strides = order().map(|axis| axis.map_or(0, |axis| access.strides[axis])).collect();
            if columns.is_none() {
                *access.strides.last_mut().expect("there are columns") = 1;
            }
        }

        let &[rows, columns] = sizes.last_chunk().expect("there are rows and columns");
        let lines_up = |access: &Access| [0, columns as isize * access.steps()[1]].contains(&access.steps()[0]);
        let is_medium = columns < MEDIUM_ROW && rows >= 32 && accesses(streams).all(lines_up);
        let is_flat = reduced.is_none() && rows > 1 && (columns < SHORT_ROW || is_medium);
        for stream in streams {
            let [row, column] = stream.access.as_ref().expect("scratch is added later").steps().map(|step| step != 0);
            stream.varies = if is_flat { [row || column; 2] } else { [row, column] };
        }
        Self { sizes, tile: [rows, columns], batch: 1, is_flat, is_periodic: false, workspace: 0 }
    }

    /// The rows and columns of the whole.
    pub(crate) fn extent(&self) -> [usize; 2] {
        *self.sizes.last_chunk().expect("there are rows and columns")
    }

    fn is_staged(&self, stream: &Stream) -> bool {
        let Some(access) = &stream.access else { return true };
        let steps = access.steps();
        let is_direct = if self.is_flat {
            [[0, 0], [self.extent()[1] as isize, 1]].contains(&steps)
        } else {
            matches!(steps[1], 0 | 1)
        };
        !is_direct || access.memory == Memory::Positions
    }

    /// Chooses the size of a tile, and a place in the workspace for each stream that needs one.
    pub(super) fn cut(&mut self, direction: Option<Direction>, streams: &mut [Stream]) {
        let [rows, columns] = self.extent();
        let staged = || streams.iter().filter(|stream| self.is_staged(stream));
        let bytes: usize = staged()
            .filter(|stream| stream.varies[1] && (stream.varies[0] || direction.is_none()))
            .map(|stream| stream.dtype.size())
            .sum();
        let repeats =
            |stream: &Stream| !stream.is_written && stream.access.as_ref().is_some_and(|it| it.steps()[0] == 0);
        let is_periodic = self.is_flat && staged().all(repeats);
        let is_transposed =
            |access: &Access| (1..access.steps()[1].unsigned_abs()).contains(&access.steps()[0].unsigned_abs());
        let transposes = staged().filter_map(|stream| stream.access.as_ref()).any(is_transposed);
        let is_large = rows.min(columns) >= LARGE_SIDE && rows * columns >= LARGE_BYTES;
        let (least_rows, most_bytes, most) = match () {
            () if is_periodic => (1, STAGED_BYTES, PERIOD),
            () if transposes && direction.is_none() && is_large => (LARGE_SIDE, LARGE_BYTES, LARGE_BYTES),
            // Enough rows that a transposed operand is read in whole cache lines.
            () => (if transposes { 32 } else { 1 }, STAGED_BYTES, DIRECT_TILE),
        };
        let room = most_bytes.checked_div(bytes).unwrap_or(most).min(most);
        let aligned = |count: usize| (count / ALIGNMENT).max(1) * ALIGNMENT;
        let tile = match direction {
            Some(Direction::Along) => [(room / columns).max(least_rows.min(1 + (64 << 10) / columns)), columns],
            Some(Direction::Across) => [rows, if bytes == 0 { 2048 } else { aligned(room / rows) }],
            None if self.is_flat => [
                if columns < SHORT_ROW { aligned(room / columns) } else { (room / columns).max(16) / 16 * 16 },
                columns,
            ],
            None => {
                let width = aligned(room / least_rows.min(rows)).min(columns);
                [(room / width).max(least_rows), width]
            }
        };
        self.tile = [tile[0].min(rows), tile[1].min(columns)];
        self.is_periodic = is_periodic;
        let widest =
            streams.iter().filter(|stream| stream.varies[1]).map(|stream| stream.dtype.size()).fold(4, usize::max);
        self.batch = (BATCH_BYTES / widest / columns).clamp(1, BATCH_ROWS.min(rows));

        for stream in &mut *streams {
            if self.is_staged(stream) {
                let size = stream.dtype.size();
                let width = if stream.varies[1] { self.tile[1] } else { 1 };
                // An odd number of cache lines, so that a column of the tile spreads over the cache's sets.
                let pitch =
                    if self.is_flat || width == 1 { width } else { ((width * size).div_ceil(64) | 1) * 64 / size };
                let height = if stream.varies[0] { self.tile[0] } else { 1 };
                stream.tile = Some(Tile {
                    offset: self.workspace,
                    pitch: if stream.varies[0] { pitch } else { 0 },
                    copying: Copying::Alone,
                });
                self.workspace += (height * pitch * size).next_multiple_of(64);
            }
        }
        if self.tile[1] >= ALIGNMENT / 2 {
            (0..streams.len()).for_each(|first| _ = lead_neighbours(first, streams));
        }
    }
}

/// Has a stream copy those that fill the gaps between its elements, if there are such.
fn lead_neighbours(first: usize, streams: &mut [Stream]) -> Option<()> {
    let leader = &streams[first];
    let access = leader.access.as_ref().filter(|access| access.memory != Memory::Positions)?;
    let count = usize::try_from(access.steps()[1]).ok().filter(|count| (2..=4).contains(count))?;
    let member = |place: usize| {
        let wanted = Access { offset: access.offset + place, ..access.clone() };
        let is_like = |it: &Stream| (it.dtype, it.is_written, it.fill) == (leader.dtype, leader.is_written, None);
        let index = streams.iter().position(|it| it.access.as_ref() == Some(&wanted) && is_like(it))?;
        let tile = streams[index].tile.filter(|tile| tile.copying == Copying::Alone)?;
        Some((index, (tile.offset / leader.dtype.size()) as isize))
    };
    let members: Vec<_> = (0..count).map(member).collect::<Option<_>>()?;
    let gap = members[1].1 - members[0].1;
    members.windows(2).all(|pair| pair[1].1 - pair[0].1 == gap).then_some(())?;
    for (place, (index, _)) in members.into_iter().enumerate() {
        streams[index].tile.as_mut()?.copying =
            if place == 0 { Copying::Leading { streams: count, gap } } else { Copying::Led };
    }
    Some(())
}

/// Merges the axes that every stream walks as one. Gives those that are left, from the outermost in memory.
fn merge_axes(sizes: &mut Shape, reduced: Option<usize>, streams: &[Stream]) -> Shape {
    let mut free: Shape = (0..sizes.len()).filter(|&axis| Some(axis) != reduced).collect();
    free.sort_by_key(|&axis| {
        Reverse(accesses(streams).map(|access| access.strides[axis].unsigned_abs() as u128).sum::<u128>())
    });
    for at in (1..free.len()).rev() {
        let (outer, inner) = (free[at - 1], free[at]);
        if accesses(streams).all(|access| access.strides[outer] == access.strides[inner] * sizes[inner] as isize) {
            sizes[inner] *= sizes[outer];
            free.remove(at - 1);
        }
    }
    free
}

/// Takes the axis along which the fewest streams need staging.
fn take_columns(free: &mut Shape, sizes: &[usize], must_be_long: bool, streams: &[Stream]) -> Option<usize> {
    let awkwardness = |axis: usize| {
        let of_stream = |stream: &Stream| match stream.access.as_ref().map_or(0, |access| access.strides[axis]) {
            0 | 1 => 0,
            -4..=4 => 2 + usize::from(stream.is_written),
            _ => 4 + usize::from(stream.is_written),
        };
        let shortness = if must_be_long { SHORT_ROW.saturating_sub(sizes[axis]) } else { 0 };
        (shortness, streams.iter().map(of_stream).sum::<usize>())
    };
    let best = (0..free.len()).rev().min_by_key(|&at| awkwardness(free[at]))?;
    Some(free.remove(best))
}

/// Takes the axis that a transposed stream is contiguous along, or else the next in memory unless it is tiny.
fn take_rows(free: &mut Shape, sizes: &[usize], columns: Option<usize>, streams: &[Stream]) -> Option<usize> {
    let columns = columns?;
    let merit = |axis: usize| {
        let is_transposed = |access: &Access| access.strides[axis].abs() == 1 && access.strides[columns].abs() > 1;
        ((sizes[axis] * sizes[columns]).min(ALIGNMENT), accesses(streams).any(is_transposed))
    };
    let best = (0..free.len()).max_by_key(|&at| merit(free[at]))?;
    Some(free.remove(best))
}
