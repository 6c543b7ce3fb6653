//! A reference that shares nothing with the planner: every op makes a whole new array, one index at a time.

use tensorlift::{Constant, DType, Reduction};

#[derive(Clone, Debug)]
pub struct Array {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub values: Vec<Constant>,
}

/// Every index of a shape, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = vec![0; shape.len()];
        for (digit, size) in index.iter_mut().zip(shape).rev() {
            (*digit, flat) = (flat % size, flat / size);
        }
        index
    })
}

impl Array {
    pub fn from_fn(dtype: DType, shape: &[usize], mut value: impl FnMut(&[usize]) -> Constant) -> Self {
        Self { dtype, shape: shape.to_vec(), values: indices(shape).map(|index| value(&index)).collect() }
    }

    /// The element at the last axes of `index`, with axes of size 1 repeated.
    pub fn at(&self, index: &[usize]) -> Constant {
        let own = index[index.len() - self.shape.len()..].iter().zip(&self.shape);
        self.values[own.fold(0, |flat, (&at, &size)| flat * size + if size == 1 { 0 } else { at })]
    }

    /// An array of `shape` whose element at each index is this one's at the index as `change` leaves it.
    pub fn remap(&self, shape: &[usize], change: impl Fn(&mut Vec<usize>)) -> Self {
        Self::from_fn(self.dtype, shape, |index| {
            let mut index = index.to_vec();
            change(&mut index);
            self.at(&index)
        })
    }

    pub fn reshaped(&self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), ..self.clone() }
    }

    /// The reduced axes stay, with size 1.
    pub fn reduce(&self, reduction: Reduction, axes: &[usize]) -> Self {
        let sizes = |reduced: bool| -> Vec<usize> {
            self.shape
                .iter()
                .enumerate()
                .map(|(axis, &size)| if axes.contains(&axis) == reduced { size } else { 1 })
                .collect()
        };
        let is_position = matches!(reduction, Reduction::ArgMax | Reduction::ArgMin);
        let along = sizes(true);
        Self::from_fn(if is_position { DType::I64 } else { self.dtype }, &sizes(false), |kept| {
            let row = indices(&along).map(|mut index| {
                index.iter_mut().zip(kept).for_each(|(at, kept)| *at += kept);
                self.at(&index)
            });
            combine(reduction, self.dtype, &row.collect::<Vec<_>>())
        })
    }

    pub fn cumsum(&self, axis: usize) -> Self {
        let stride: usize = self.shape[axis + 1..].iter().product();
        let (mut floats, mut ints) = (Vec::<f64>::new(), Vec::<u64>::new());
        let mut sums = self.clone();
        for (flat, value) in sums.values.iter_mut().enumerate() {
            let before = (!(flat / stride).is_multiple_of(self.shape[axis])).then(|| flat - stride);
            floats.push(before.map_or(-0.0, |at| floats[at]) + value.get::<f64>());
            ints.push(before.map_or(0, |at| ints[at]).wrapping_add(value.get::<u64>()));
            *value = if self.dtype.is_float() { Constant::new(floats[flat]) } else { Constant::new(ints[flat]) }
                .cast(self.dtype);
        }
        sums
    }

    /// `[batch.., m, k]` times `[k, n]` or `[batch.., k, n]`.
    pub fn matmul(&self, other: &Self) -> Self {
        let (rank, n) = (self.shape.len(), other.shape[other.shape.len() - 1]);
        Self::from_fn(self.dtype, &[&self.shape[..rank - 1], &[n]].concat(), |index| {
            let product = |k: usize| {
                let (mut left, mut right) = (index.to_vec(), index.to_vec());
                (left[rank - 1], right[rank - 2]) = (k, k);
                combine(Reduction::Prod, self.dtype, &[self.at(&left), other.at(&right)])
            };
            combine(Reduction::Sum, self.dtype, &(0..self.shape[rank - 1]).map(product).collect::<Vec<_>>())
        })
    }
}

/// Float sums and products are right only if they are exact in the dtype that they accumulate in.
fn combine(reduction: Reduction, dtype: DType, row: &[Constant]) -> Constant {
    let (floats, ints) = (row.iter().map(|x| x.get::<f64>()), row.iter().map(|x| x.get::<u64>()));
    let whole =
        |x: &Constant| if dtype.is_signed_int() { i128::from(x.get::<i64>()) } else { i128::from(x.get::<u64>()) };
    let order = |a: &&Constant, b: &&Constant| {
        if dtype.is_float() { a.get::<f64>().total_cmp(&b.get()) } else { whole(a).cmp(&whole(b)) }
    };
    let first_nan = floats.clone().position(f64::is_nan);
    let position_of = |extreme| {
        let best = combine(extreme, dtype, row);
        let is_best = |x: &Constant| *x == best || x.get::<f64>() == 0.0 && best.get::<f64>() == 0.0;
        Constant::new(first_nan.or(row.iter().position(is_best)).unwrap() as i64)
    };
    match reduction {
        Reduction::WeightSum => combine(Reduction::Sum, dtype, row),
        Reduction::Sum if dtype.is_float() => Constant::new(floats.fold(0.0, |sum, x| sum + x)).cast(dtype),
        Reduction::Prod if dtype.is_float() => Constant::new(floats.product::<f64>()).cast(dtype),
        Reduction::Sum => Constant::new(ints.fold(0, u64::wrapping_add)).cast(dtype),
        Reduction::Prod => Constant::new(ints.fold(1, u64::wrapping_mul)).cast(dtype),
        Reduction::NanMax if dtype.is_float() => {
            Constant::new(floats.fold(f64::NEG_INFINITY, f64::max) + 0.0).cast(dtype)
        }
        Reduction::Max | Reduction::NanMax => {
            first_nan.map_or_else(|| *row.iter().max_by(order).unwrap(), |at| row[at])
        }
        Reduction::Min => first_nan.map_or_else(|| *row.iter().min_by(order).unwrap(), |at| row[at]),
        Reduction::ArgMax => position_of(Reduction::Max),
        Reduction::ArgMin => position_of(Reduction::Min),
        other => panic!("no reference for {other:?}"),
    }
}
