//! One fused loop nest with its operands and tiles: a group of nodes, made ready to compile and run.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{
    Memory, across,
    body::{Action, Body, Term},
    flow::{Direction, Flow, Kind},
    fuse::{Boundary, Group, Source},
    nest::BLOCK,
    space::MapId,
    stream::{Access, Rows, Stream, Sweep, SweepOperand},
    tiling::Tiling,
};
use crate::prim::Level;

/// A kernel that moves more bytes than this would only push its own results out of the last-level cache.
/// Several streams of such stores slow each other, so with several results it takes twice as many.
const STREAMING_BYTES: usize = 16 << 20;

/// A body with more work than this, in additions, does not wait for its stores, and is slow to compile a second time.
const MOST_STREAMING_WORK: u32 = 100;

#[derive(Debug)]
pub(crate) struct LoopNest {
    pub streams: Vec<Stream>,
    pub sweeps: Vec<Sweep>,
    pub tiling: Tiling,
    /// `None` for elementwise work.
    pub direction: Option<Direction>,
    /// Its results should bypass the caches wherever they are aligned for it.
    pub wants_streaming: bool,
    /// A measure of its run time: a cycle is about a hundred.
    pub work: usize,
    boundary: Boundary,
}

impl LoopNest {
    pub(super) fn new(flow: &Flow, group: &Group) -> Self {
        let (mut body, mut streams) = gather(flow, group);
        let direction = group.row.map(|row| row.direction);
        // Rows and columns change places when the lanes run across.
        let across_level = |stream: &Stream| match (group.space.reduced, &stream.access) {
            (Some(axis), Some(access)) if access.strides[axis] != 0 => Level::Element,
            (_, Some(access)) if access.strides.iter().any(|&stride| stride != 0) => Level::Row,
            _ => Level::Uniform,
        };
        body.operands = streams.iter().map(|stream| (stream.dtype, across_level(stream))).collect();

        let mut tiling = Tiling::new(&group.space.sizes, group.space.reduced.zip(direction), &mut streams);
        let count = group.space.count();
        let bytes: usize = streams.iter().filter(|stream| stream.varies[1]).map(|stream| stream.dtype.size()).sum();
        let arithmetic: usize = body.terms.iter().map(|term| body.cost(term) as usize * term.dtype.size()).sum();
        let is_light = body.terms.iter().map(|term| body.cost(term)).sum::<u32>() <= MOST_STREAMING_WORK;

        let mut sweeps = if direction == Some(Direction::Across) {
            across::sweeps(&body, tiling.extent()[0], &mut streams)
        } else {
            body.blocked = body.terms.iter().any(Term::is_float_sum) && tiling.extent()[1] > BLOCK;
            vec![Sweep::whole(body)]
        };
        for sweep in &mut sweeps {
            sweep.body.operands = sweep
                .operands
                .iter()
                .map(|operand| &streams[operand.stream])
                .map(|it| (it.dtype, it.level()))
                .collect();
        }
        tiling.cut(direction, &mut streams);

        let results = streams.iter().filter(|stream| stream.is_written && stream.varies[1]);
        let can_stream = results.clone().all(|stream| stream.tile.is_none() && stream.fill.is_none());
        let is_large = |results: usize| results > 0 && count.saturating_mul(bytes) > results.min(2) * STREAMING_BYTES;
        let wants_streaming = can_stream && is_light && sweeps.len() == 1 && is_large(results.count());
        let work = count.saturating_mul(arithmetic + 4 * bytes);
        Self { streams, sweeps, tiling, direction, wants_streaming, work, boundary: group.boundary }
    }

    pub(crate) fn is_across(&self) -> bool {
        self.direction == Some(Direction::Across)
    }
}

/// The group's nodes as terms, and the memory that they read and write as streams.
fn gather(flow: &Flow, group: &Group) -> (Body, Vec<Stream>) {
    let (mut body, mut streams) = (Body::default(), Vec::new());
    let access = |memory: Memory, start: usize, map: MapId| {
        let map = group.space.map(map);
        Access { memory, offset: start + map.offset, strides: map.strides.clone() }
    };
    let mut terms: FxHashMap<(usize, MapId), usize> = FxHashMap::default();
    // Different nodes may come to the same term, as the sums in `mean(x)` and `std(x)` do.
    let mut known: FxHashMap<Term, usize> = FxHashMap::default();
    let mut shared = |body: &mut Body, action, args, dtype| {
        let term = Term { action, args, dtype };
        *known.entry(term).or_insert_with_key(|term| body.push(term.action.clone(), term.args.clone(), dtype))
    };
    for member in group.members.iter().rev() {
        let node = &flow.nodes[member.node];
        let term = match member.source {
            Source::Load(memory, start) => {
                streams.push(Stream::new(node.dtype, access(memory, start, member.map), false));
                body.push(Action::Load(streams.len() - 1), [], node.dtype)
            }
            Source::Compute(below) => {
                let args = node.args.iter().map(|&arg| terms[&(arg, below)]);
                match node.kind {
                    Kind::View(_) => terms[&(node.args[0], below)],
                    Kind::Literal(value) => shared(&mut body, Action::Constant(value), args.collect(), node.dtype),
                    Kind::Lanewise(op) => shared(&mut body, Action::Lanewise(op), args.collect(), node.dtype),
                    Kind::Reduce { reduction, .. } => {
                        shared(&mut body, Action::Reduce(reduction), args.collect(), node.dtype)
                    }
                    Kind::Source(_) | Kind::Assemble(_) | Kind::Routine(..) => unreachable!("these are only loaded"),
                }
            }
        };
        terms.insert((member.node, member.map), term);
    }
    for write in group.writes.iter().rev() {
        body.stores.push((streams.len(), terms[&(write.node, write.map)]));
        streams.push(Stream::new(flow.nodes[write.node].dtype, access(write.memory, 0, write.place), true));
    }
    (body, streams)
}

impl fmt::Display for LoopNest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = match self.direction {
            None if self.tiling.is_flat => "elementwise, with short rows laid end to end",
            None => "elementwise",
            Some(Direction::Along) => "reducing along each row",
            Some(Direction::Across) => "reducing down each column",
        };
        writeln!(f, "{:?}, {form}, in tiles of {:?}", self.tiling.sizes, self.tiling.tile)?;
        writeln!(f, "  its result is stored because {}", self.boundary)?;
        for sweep in &self.sweeps {
            match sweep.rows {
                Rows::First => writeln!(f, "  for each column:")?,
                Rows::Every(1) => writeln!(f, "  for each row and column:")?,
                Rows::Every(step) => writeln!(f, "  for each {step} rows and each column:")?,
            }
            for (operand, &SweepOperand { stream, row }) in sweep.operands.iter().enumerate() {
                let Stream { dtype, access, tile, .. } = &self.streams[stream];
                let dtype = if row > 0 { format!("{dtype}, {row} down,") } else { dtype.to_string() };
                match access {
                    None => writeln!(f, "    ${operand}: {dtype} is scratch {stream}")?,
                    Some(Access { memory, offset, strides }) => {
                        let staged = if tile.is_some() { ", staged" } else { "" };
                        writeln!(f, "    ${operand}: {dtype} is {memory} from {offset} by {strides:?}{staged}")?;
                    }
                }
            }
            write!(f, "{}", sweep.body)?;
        }
        Ok(())
    }
}
