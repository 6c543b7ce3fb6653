//! Decides which nodes share a kernel.
//!
//! Nodes are visited from the last to the first, so each knows which kernels want it, and at which indices.
//! Steps are made in the reverse of the order in which they run, so no two can ever wait on each other.

use std::fmt;

use smallvec::SmallVec;

use super::{
    Memory, Placed,
    flow::{Flow, Kind, Node, Row},
    space::{MapId, Space},
};
use crate::{dtype::DType, graph::Layout};

/// Work that costs no more than this is done again rather than stored.
const CHEAP: u32 = 4;

/// The most work in one kernel. Compile time grows faster than linearly past about this.
const MOST_WORK: u32 = 400;

/// The work that a stream of memory counts for, which keeps a kernel's streams few enough to prefetch.
const STREAM_WORK: u32 = 8;

/// The most places in which one node is computed.
const MOST_COPIES: usize = 8;

/// How many recent kernels a result tries to join.
const NEIGHBOURS: usize = 4;

/// Why a kernel ends where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Boundary {
    Output,
    Part,
    Routine,
    Repeated,
    Reduction,
    View,
    Size,
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Output => "it is an output",
            Self::Part => "it fills part of a larger tensor",
            Self::Routine => "a library routine reads it from memory",
            Self::Repeated => "it is too costly to compute again wherever it is read",
            Self::Reduction => "its reduction does not run along the rows of the kernel that reads it",
            Self::View => "strides cannot express the order in which it is read",
            Self::Size => "the kernel that reads it is full",
        })
    }
}

/// How a kernel gets a node's value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// From the node's operands, at this map.
    Compute(MapId),
    /// From memory, this many elements on.
    Load(Memory, usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub node: usize,
    pub map: MapId,
    pub source: Source,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub node: usize,
    pub map: MapId,
    pub memory: Memory,
    pub place: MapId,
}

/// The nodes of one kernel.
#[derive(Debug)]
pub(super) struct Group {
    pub space: Space,
    pub row: Option<Row>,
    /// Each comes before its operands.
    pub members: Vec<Member>,
    pub writes: Vec<Write>,
    pub boundary: Boundary,
    work: u32,
}

#[derive(Debug)]
pub(super) enum Step {
    Kernel(Group),
    Routine { node: usize, result: Placed },
}

/// A kernel wants a node's elements at a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Demand {
    step: usize,
    map: MapId,
}

#[derive(Default)]
struct Wants {
    demands: SmallVec<[Demand; 2]>,
    /// The step before which it must be in memory, if a routine reads it or it is part of another node.
    before: Option<(usize, Boundary)>,
    home: Option<Placed>,
}

pub(super) struct Fusion {
    /// From the last to run to the first.
    pub steps: Vec<Step>,
    /// Where each stored node lies: its memory and first element.
    pub places: Vec<Option<(Memory, usize)>>,
    /// The dtype and count of each [`Memory::Temporary`].
    pub temporaries: Vec<(DType, usize)>,
    wants: Vec<Wants>,
}

impl Fusion {
    pub(super) fn new(flow: &Flow, temporaries: Vec<(DType, usize)>) -> Self {
        let wants = flow.nodes.iter().map(|node| Wants { home: node.home.clone(), ..Wants::default() }).collect();
        let mut fusion = Self { steps: Vec::new(), places: vec![None; flow.nodes.len()], temporaries, wants };
        for (index, node) in flow.nodes.iter().enumerate().rev() {
            fusion.visit(index, node);
        }
        fusion
    }

    fn group(&mut self, step: usize) -> &mut Group {
        let Step::Kernel(group) = &mut self.steps[step] else { unreachable!("only kernels make demands") };
        group
    }

    fn visit(&mut self, index: usize, node: &Node) {
        let Wants { mut demands, before, home } = std::mem::take(&mut self.wants[index]);
        demands.sort_by_key(|demand| demand.step);
        let needs_memory = before.map(|(_, why)| why).or(home.as_ref().map(|_| Boundary::Output));
        let mut boundary = needs_memory;
        match node.kind {
            Kind::Source(memory) => return self.serve(index, &demands, (memory, 0)),
            Kind::Assemble(_) | Kind::Routine(..) => {}
            _ if needs_memory.is_some() && (node.total_cost > 0 || node.reduced.is_some()) => {}
            _ if !self.is_worth_inlining(node, &demands) => boundary = boundary.or(Some(Boundary::Repeated)),
            _ => demands.retain(|&mut demand| {
                self.compute(index, node, demand).map_err(|why| boundary.get_or_insert(why)).is_err()
            }),
        }
        if demands.is_empty() && needs_memory.is_none() {
            return;
        }

        let is_result = home.is_some();
        let home = home.unwrap_or_else(|| {
            self.temporaries.push((node.dtype, node.count));
            Placed { memory: Memory::Temporary(self.temporaries.len() - 1), layout: Layout::dense(&[node.count]) }
        });
        let place = (home.memory, home.layout.offset);
        // Every step up to this one runs after the node is stored.
        let last_reader = demands.last().map(|demand| demand.step).max(before.map(|(step, _)| step));
        match &node.kind {
            Kind::Assemble(regions) => {
                for (&part, region) in node.args.iter().zip(regions) {
                    let layout = Layout { offset: region.offset + place.1, ..region.clone() };
                    self.wants[part].home = Some(Placed { memory: home.memory, layout });
                    self.wants[part].before = last_reader.map(|step| (step, Boundary::Part));
                }
            }
            Kind::Routine(..) => {
                for &arg in &node.args {
                    self.wants[arg].before = Some((self.steps.len(), Boundary::Routine));
                }
                self.steps.push(Step::Routine { node: index, result: home });
            }
            _ => {
                let is_first_reader = |demand: &Demand| {
                    let shares_step = demands.len() > 1 && demands[demands.len() - 2].step == demand.step;
                    !shares_step && before.is_none_or(|(step, _)| step < demand.step)
                };
                let first_reader = demands.last().copied().filter(is_first_reader);
                if first_reader.is_some_and(|demand| self.store(index, node, demand, &home)) {
                    demands.pop();
                } else if !(is_result || node.reduced.is_some()) || !self.join(index, node, last_reader, &home) {
                    self.start_kernel(index, node, &home, boundary.expect("a node is stored for a reason"));
                }
            }
        }
        self.serve(index, &demands, place);
    }

    fn serve(&mut self, node: usize, demands: &[Demand], (memory, offset): (Memory, usize)) {
        self.places[node] = Some((memory, offset));
        for &Demand { step, map } in demands {
            let group = self.group(step);
            group.work += if group.space.map(map).strides.iter().all(|&stride| stride == 0) { 1 } else { STREAM_WORK };
            group.members.push(Member { node, map, source: Source::Load(memory, offset) });
        }
    }

    /// Whether computing a node in each kernel that wants it does little more work than computing it once.
    fn is_worth_inlining(&mut self, node: &Node, demands: &[Demand]) -> bool {
        match node.kind {
            Kind::Literal(_) => return true,
            Kind::Reduce { .. } => return demands.len() <= 1,
            _ if demands.len() > MOST_COPIES && node.total_cost > 0 => return false,
            _ if node.total_cost <= CHEAP => return true,
            _ => {}
        }
        let mut evaluations = 0usize;
        for demand in demands {
            let group = self.group(demand.step);
            let still = group.space.still_axes(demand.map);
            evaluations = evaluations.saturating_add(match node.reduced.or(group.row) {
                Some(row) if group.adopt_row(row, &still) => group.space.count() / row.length,
                _ if still.len() == group.space.sizes.len() => 1,
                _ => group.space.count(),
            });
        }
        evaluations <= node.count + node.count / 4
    }

    /// Computes a node inside a kernel, and passes the demand on to its operands.
    fn compute(&mut self, index: usize, node: &Node, Demand { step, map }: Demand) -> Result<(), Boundary> {
        let group = self.group(step);
        if node.cost > 0 && group.work > MOST_WORK {
            return Err(Boundary::Size);
        }
        let below = match &node.kind {
            Kind::View(layout) => group.space.view(map, layout).ok_or(Boundary::View)?,
            &Kind::Reduce { row, inner, .. } => group.reduce(map, row, inner, node.count).ok_or(Boundary::Reduction)?,
            _ => map,
        };
        group.work += node.cost;
        group.members.push(Member { node: index, map, source: Source::Compute(below) });
        for &arg in &node.args {
            let (demands, demand) = (&mut self.wants[arg].demands, Demand { step, map: below });
            // A kernel's demands arrive close together, and one that slips through only loads twice.
            if !demands.iter().rev().take(64).any(|known| *known == demand) {
                demands.push(demand);
            }
        }
        Ok(())
    }

    /// Computes a node inside a kernel and writes all of it to `home`, if the map reaches all of it.
    fn store(&mut self, index: usize, node: &Node, demand: Demand, home: &Placed) -> bool {
        let group = self.group(demand.step);
        if let Some(row) = node.reduced {
            group.adopt_row(row, &group.space.still_axes(demand.map));
        }
        let place =
            group.space.covers(demand.map, node.count).then(|| group.space.view(demand.map, &home.layout.coalesced()));
        let Some(place) = place.flatten() else { return false };
        if self.compute(index, node, demand).is_err() {
            return false;
        }
        let group = self.group(demand.step);
        group.work += STREAM_WORK;
        group.writes.push(Write { node: index, map: demand.map, memory: home.memory, place });
        true
    }

    /// Adds a result to a kernel of its size that runs early enough, so that the two share what they read.
    fn join(&mut self, index: usize, node: &Node, last_reader: Option<usize>, home: &Placed) -> bool {
        let earliest = last_reader.map_or(0, |step| step + 1).max(self.steps.len().saturating_sub(NEIGHBOURS));
        (earliest..self.steps.len()).rev().any(|step| {
            let Step::Kernel(group) = &self.steps[step] else { return false };
            let suits = |&map: &MapId| {
                let per_row = group.space.reduced.is_some_and(|axis| group.space.map(map).strides[axis] == 0);
                per_row == node.reduced.is_some() && group.space.enumerates(map, node.count)
            };
            let rows_agree = node.feeds_on.is_none() || node.feeds_on == group.row;
            let map = group.space.map_ids().find(suits).filter(|_| rows_agree && group.work < MOST_WORK / 2);
            map.is_some_and(|map| self.store(index, node, Demand { step, map }, home))
        })
    }

    fn start_kernel(&mut self, index: usize, node: &Node, home: &Placed, boundary: Boundary) {
        let (space, map) = Space::flat(node.count);
        let group = Group { space, row: None, members: Vec::new(), writes: Vec::new(), boundary, work: 0 };
        self.steps.push(Step::Kernel(group));
        let stored = self.store(index, node, Demand { step: self.steps.len() - 1, map }, home);
        assert!(stored, "a flat space can be split to follow any one view");
    }
}

impl Group {
    /// Whether a map that is still along these axes names one element for each row like `row`.
    /// A kernel without rows takes that axis for them.
    fn adopt_row(&mut self, row: Row, still: &[usize]) -> bool {
        if let (None, &[axis]) = (self.row, still)
            && self.space.sizes[axis] == row.length
        {
            (self.row, self.space.reduced) = (Some(row), Some(axis));
        }
        self.row == Some(row) && still == self.space.reduced.as_slice()
    }

    /// The map to the operand of a reduction whose `count` results are wanted at `map`.
    fn reduce(&mut self, map: MapId, row: Row, inner: usize, count: usize) -> Option<MapId> {
        let row_starts = Layout::from_axes([(count / inner, (row.length * inner) as isize), (inner, 1)], 0);
        let starts = self.space.view(map, &row_starts.coalesced())?;
        let still = self.space.still_axes(map);
        if self.row.is_none() && still.is_empty() {
            self.space.add_reduced(row.length);
            self.row = Some(row);
        } else if !self.adopt_row(row, &still) {
            return None;
        }
        Some(self.space.sweeping(starts, inner))
    }
}
