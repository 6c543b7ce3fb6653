//! A tile's place in a grid. It counts on from tile to tile, since dividing would take as long as a small tile does.
#![forbid(unsafe_code)]

/// An outer axis has two elements or more, and their product fits in a word.
const MOST_AXES: usize = usize::BITS as usize + 2;

pub(super) struct Place<'a> {
    grid: &'a [usize],
    indices: [usize; MOST_AXES],
}

impl<'a> Place<'a> {
    /// The place of a tile by its number, in row-major order.
    #[inline]
    pub(super) fn of(mut tile: usize, grid: &'a [usize]) -> Self {
        let mut indices = [0; MOST_AXES];
        for (index, count) in indices.iter_mut().zip(grid).rev() {
            if tile > 0 {
                (*index, tile) = (tile % count, tile / count);
            }
        }
        Self { grid, indices }
    }

    /// The indices along the outer axes, and down and across.
    #[inline]
    pub(super) fn parts(&self) -> (&[usize], [usize; 2]) {
        let (outer, &inner) = self.indices[..self.grid.len()].split_last_chunk().expect("there are rows and columns");
        (outer, inner)
    }

    /// Goes on along an axis, as far as its end. Later axes have one tile.
    #[inline]
    pub(super) fn advance(&mut self, mut axis: usize, tiles: usize) {
        self.indices[axis] += tiles;
        while axis > 0 && self.indices[axis] == self.grid[axis] {
            self.indices[axis] = 0;
            axis -= 1;
            self.indices[axis] += 1;
        }
    }
}
