//! A kernel's operands, and the sweeps of compiled code over them.

use super::{Memory, body::Body};
use crate::{
    dtype::{Constant, DType},
    graph::Strides,
    prim::Level,
};

/// An operand's elements in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub memory: Memory,
    pub offset: usize,
    /// In elements, one for each axis of the kernel.
    pub strides: Strides,
}

impl Access {
    /// The strides of the last two axes: between rows, and between columns.
    pub(crate) fn steps(&self) -> [isize; 2] {
        *self.strides.last_chunk().expect("a tiled kernel has rows and columns")
    }
}

/// A tile's place in the workspace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    pub offset: usize,
    /// The elements between rows: 0 if they are all the same.
    pub pitch: usize,
    pub copying: Copying,
}

/// How a tile is filled or emptied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Copying {
    Alone,
    /// Its elements alternate in memory with those of other streams, as the parts of complex numbers do. One copy
    /// serves them all, in whole vectors. Their tiles are `gap` elements apart.
    Leading {
        streams: usize,
        gap: isize,
    },
    Led,
}

/// One operand of a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub dtype: DType,
    /// `None` for scratch.
    pub access: Option<Access>,
    pub is_written: bool,
    /// Whether its tile has different rows, and different columns.
    pub varies: [bool; 2],
    pub tile: Option<Tile>,
    /// The value that it starts each tile with, if it is a running total.
    pub fill: Option<Constant>,
}

impl Stream {
    pub(super) fn new(dtype: DType, access: Access, is_written: bool) -> Self {
        Self { dtype, access: Some(access), is_written, varies: [true; 2], tile: None, fill: None }
    }

    pub(super) fn scratch(dtype: DType, has_rows: bool) -> Self {
        Self { dtype, access: None, is_written: true, varies: [has_rows, true], tile: None, fill: None }
    }

    /// The rows and columns that it has of a tile of this size.
    pub(crate) fn part_of(&self, size: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| if self.varies[axis] { size[axis] } else { 1 })
    }

    pub(super) fn level(&self) -> Level {
        match self.varies {
            [_, true] => Level::Element,
            [false, false] if !self.is_written => Level::Uniform,
            // So that the result of one row shares its code with those of many.
            [_, false] => Level::Row,
        }
    }
}

/// The rows of a tile that a sweep starts a step at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rows {
    First,
    /// Rows this far apart. The tile's rows are a multiple of it.
    Every(usize),
}

/// Where an operand of a sweep lies: in a stream, this many rows below the step's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SweepOperand {
    pub stream: usize,
    pub row: usize,
}

/// One run of compiled code over a tile.
#[derive(Debug)]
pub(crate) struct Sweep {
    pub body: Body,
    pub operands: Vec<SweepOperand>,
    pub rows: Rows,
}

impl Sweep {
    pub(super) fn new(rows: Rows) -> Self {
        Self { body: Body::default(), operands: Vec::new(), rows }
    }

    /// The sweep of a body whose operands are the first streams, in order.
    pub(super) fn whole(body: Body) -> Self {
        let operands = (0..body.operands.len()).map(|stream| SweepOperand { stream, row: 0 }).collect();
        Self { body, operands, rows: Rows::Every(1) }
    }

    /// The body's operand for a row of a stream.
    pub(super) fn operand(&mut self, stream: usize, row: usize) -> usize {
        let operand = SweepOperand { stream, row };
        self.operands.iter().position(|&known| known == operand).unwrap_or_else(|| {
            self.operands.push(operand);
            self.operands.len() - 1
        })
    }
}
