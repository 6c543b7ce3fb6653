//! A kernel's index space, and linear maps from it to the elements of nodes.
//!
//! A space starts as one flat axis, and is split only where a view needs it. So axes are as merged as they can be.

use smallvec::SmallVec;

use crate::graph::{Layout, Shape, Strides};

/// Sends index `i` of a space to element `offset + Σ i[axis] * strides[axis]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Map {
    pub offset: usize,
    pub strides: Strides,
}

impl Map {
    /// The map from the space of a layout's own shape.
    pub(super) fn of(layout: &Layout) -> Self {
        Self { offset: layout.offset, strides: layout.strides.clone() }
    }
}

/// The map that follows `map` by `view`, if that is still linear: when no step carries from one axis to the next.
pub(super) fn compose(sizes: &[usize], map: &Map, view: &Layout) -> Option<Map> {
    let digits = |mut index: usize| {
        let mut digits: Shape = view.shape().iter().rev().map(|&size| (index % size, index /= size).0).collect();
        digits.reverse();
        digits
    };
    let backwards: usize =
        sizes.iter().zip(&map.strides).map(|(size, &stride)| (size - 1) * (-stride).max(0) as usize).sum();
    let mut highest = digits(map.offset - backwards);
    let mut strides = Strides::new();
    for (size, &stride) in sizes.iter().zip(&map.strides) {
        let step = digits(stride.unsigned_abs());
        highest.iter_mut().zip(&step).for_each(|(highest, step)| *highest += (size - 1) * step);
        strides.push(
            stride.signum()
                * step.iter().zip(view.strides()).map(|(&step, stride)| step as isize * stride).sum::<isize>(),
        );
    }
    let is_linear = highest.iter().zip(view.shape()).all(|(highest, size)| highest < size);
    is_linear.then(|| Map { offset: view.position(map.offset), strides })
}

/// A map's place in its space. Equal maps have the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MapId(usize);

#[derive(Debug)]
pub(super) struct Space {
    /// Only the reduced axis may have size 1.
    pub sizes: Shape,
    /// The axis that the kernel's reductions run over. It is never split.
    pub reduced: Option<usize>,
    maps: Vec<Map>,
}

impl Space {
    /// A space of `count` indices, and the map that visits that many elements in order.
    pub(super) fn flat(count: usize) -> (Self, MapId) {
        let (sizes, strides) = (count > 1).then_some((count, 1)).into_iter().unzip();
        (Self { sizes, reduced: None, maps: vec![Map { offset: 0, strides }] }, MapId(0))
    }

    pub(super) fn map(&self, id: MapId) -> &Map {
        &self.maps[id.0]
    }

    pub(super) fn map_ids(&self) -> impl Iterator<Item = MapId> + use<> {
        (0..self.maps.len()).map(MapId)
    }

    pub(super) fn count(&self) -> usize {
        self.sizes.iter().product()
    }

    fn intern(&mut self, map: Map) -> MapId {
        MapId(self.maps.iter().position(|known| *known == map).unwrap_or_else(|| {
            self.maps.push(map);
            self.maps.len() - 1
        }))
    }

    /// The axes along which a map stays at one element.
    pub(super) fn still_axes(&self, id: MapId) -> SmallVec<[usize; 4]> {
        (0..self.sizes.len()).filter(|&axis| self.map(id).strides[axis] == 0).collect()
    }

    /// Whether a map reaches each of `count` elements once, or once for each row.
    pub(super) fn covers(&self, id: MapId, count: usize) -> bool {
        let axes = self.sizes.iter().copied().zip(self.map(id).strides.iter().copied()).enumerate();
        let moving = axes.filter(|&(axis, (_, stride))| stride != 0 || Some(axis) != self.reduced);
        let layout = Layout::from_axes(moving.map(|(_, axis)| axis), 0);
        layout.count() == count && !layout.may_overlap()
    }

    /// As `covers`, for a map that was made for another node and so may reach past `count`.
    pub(super) fn enumerates(&self, id: MapId, count: usize) -> bool {
        let Map { offset, strides } = self.map(id);
        let highest: usize =
            self.sizes.iter().zip(strides).map(|(size, &stride)| (size - 1) * stride.max(0) as usize).sum();
        offset + highest < count && self.covers(id, count)
    }

    /// Follows a map by a view, splitting axes where they straddle the view's.
    pub(super) fn view(&mut self, id: MapId, view: &Layout) -> Option<MapId> {
        let mut boundary = 1;
        for size in view.shape().iter().skip(1).rev() {
            boundary *= size;
            for axis in (0..self.sizes.len()).rev() {
                let (size, step) = (self.sizes[axis], self.map(id).strides[axis].unsigned_abs());
                let inner = if step > 0 && boundary % step == 0 { boundary / step } else { size };
                if 1 < inner && inner < size && size % inner == 0 && Some(axis) != self.reduced {
                    self.split(axis, inner);
                }
            }
        }
        compose(&self.sizes, self.map(id), view).map(|map| self.intern(map))
    }

    fn split(&mut self, axis: usize, inner: usize) {
        self.sizes[axis] /= inner;
        self.sizes.insert(axis + 1, inner);
        self.reduced = self.reduced.map(|reduced| reduced + usize::from(reduced > axis));
        for map in &mut self.maps {
            map.strides.insert(axis, map.strides[axis] * inner as isize);
        }
    }

    /// Adds the reduced axis. Every map so far stays still along it.
    pub(super) fn add_reduced(&mut self, length: usize) {
        self.reduced = Some(self.sizes.len());
        self.sizes.push(length);
        self.maps.iter_mut().for_each(|map| map.strides.push(0));
    }

    /// A map like `id` that moves by `stride` along the reduced axis.
    pub(super) fn sweeping(&mut self, id: MapId, stride: usize) -> MapId {
        let (mut map, axis) = (self.map(id).clone(), self.reduced.expect("the caller set it"));
        map.strides[axis] = if self.sizes[axis] > 1 { stride as isize } else { 0 };
        self.intern(map)
    }
}
