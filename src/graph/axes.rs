//! Axes as users name them, before the rank is known.

use std::{fmt, sync::Arc};

use crate::error::{Error, Result};

/// Some axes of a tensor. Negative ones count from the end.
///
/// It converts from `..` for all of them, from one integer, and from an array or slice of integers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Axes {
    /// Every axis.
    All,
    /// This one.
    One(isize),
    /// These. There may be none.
    Several(Arc<[isize]>),
}

/// The axis that `axis` names at this rank.
pub(crate) fn resolve_axis(op: &'static str, axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { axis + rank as isize } else { axis };
    if (0..rank as isize).contains(&resolved) {
        return Ok(resolved as usize);
    }
    Err(Error::argument(op, format!("axis {axis} is out of range for a tensor of rank {rank}")))
}

/// A set of axes, as one bit each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AxisSet(u64);

impl AxisSet {
    pub(crate) fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The number of elements along these axes.
    pub(crate) fn count(self, shape: &[usize]) -> usize {
        (0..shape.len()).filter(|&axis| self.contains(axis)).map(|axis| shape[axis]).product()
    }
}

impl Axes {
    /// The axes that are named one by one.
    pub(super) fn listed(&self) -> &[isize] {
        match self {
            Self::All => &[],
            Self::One(axis) => std::slice::from_ref(axis),
            Self::Several(axes) => axes,
        }
    }

    /// `rank` is at most 64.
    pub(crate) fn resolve(&self, op: &'static str, rank: usize) -> Result<AxisSet> {
        if *self == Self::All {
            return Ok(AxisSet(!u64::MAX.unbounded_shl(rank as u32)));
        }
        self.listed().iter().try_fold(AxisSet(0), |set, &axis| match resolve_axis(op, axis, rank)? {
            resolved if set.contains(resolved) => Err(Error::argument(op, format!("axis {axis} is named twice"))),
            resolved => Ok(AxisSet(set.0 | 1 << resolved)),
        })
    }
}

impl From<std::ops::RangeFull> for Axes {
    fn from(_: std::ops::RangeFull) -> Self {
        Self::All
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        Self::One(axis)
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        if let &[axis] = axes { Self::One(axis) } else { Self::Several(axes.into()) }
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("None"),
            Self::One(axis) => write!(f, "{axis}"),
            Self::Several(axes) => write!(f, "{axes:?}"),
        }
    }
}
