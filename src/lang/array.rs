//! Numbers and nested lists as tensors.

use super::{
    diagnostic::{Fault, Outcome},
    literal,
    object::Object,
};
use crate::{
    allocation,
    dtype::DType,
    tensor::{Literal, Operand, Tensor},
};

impl Object {
    /// The value as an array, in `dtype` or else in the dtype that its contents call for.
    pub fn to_tensor(&self, dtype: Option<DType>) -> Outcome<Tensor> {
        let tensor = match self {
            Self::Tensor(tensor) => dtype.map_or_else(|| tensor.clone(), |dtype| tensor.cast(dtype)),
            &Self::Number(number) => Tensor::constant(literal::convert(number, dtype.unwrap_or(holding(&[number])))?),
            Self::Sequence(sequence) => {
                let (shape, mut numbers) = (self.first_shape(), Vec::new());
                allocation::reserve(&mut numbers, sequence.weight())?;
                if self.gather(&shape, &mut numbers) {
                    let dtype = dtype.unwrap_or_else(|| holding(&numbers));
                    let constants = numbers.into_iter().map(|number| literal::convert(number, dtype));
                    Tensor::from_constants(dtype, &shape, allocation::try_collect(constants)?)
                } else {
                    stack(sequence.items(), dtype)?
                }
            }
            other => return Err(other.is_not("an array or a number")),
        };
        Ok(tensor.check().map(|()| tensor)?)
    }

    /// The value as an operand, in which a number stays without a dtype.
    pub fn to_operand(&self) -> Outcome<Operand> {
        match *self {
            Self::Number(number) => Ok(Operand::Literal(number)),
            _ => self.to_tensor(None).map(Operand::Tensor),
        }
    }

    /// The lengths of the first list at each depth.
    fn first_shape(&self) -> Vec<usize> {
        let (mut shape, mut next) = (Vec::new(), Some(self));
        while let Some(Self::Sequence(sequence)) = next {
            shape.push(sequence.items().len());
            next = sequence.items().first();
        }
        shape
    }

    /// Whether it has this shape and holds only numbers.
    fn gather(&self, shape: &[usize], numbers: &mut Vec<Literal>) -> bool {
        match (self, shape) {
            (&Self::Number(number), []) => {
                numbers.push(number);
                true
            }
            (Self::Sequence(sequence), [length, inner @ ..]) => {
                sequence.items().len() == *length && sequence.items().iter().all(|item| item.gather(inner, numbers))
            }
            _ => false,
        }
    }
}

fn stack(rows: &[Object], dtype: Option<DType>) -> Outcome<Tensor> {
    let rows = allocation::try_collect(rows.iter().map(|row| row.to_tensor(dtype)))?;
    for pair in rows.windows(2) {
        if let (Ok(first), Ok(second)) = (pair[0].shape(), pair[1].shape())
            && first != second
        {
            let fault = Fault::new(format!("the list is ragged: its items have shapes {first:?} and {second:?}"));
            return Err(fault.help("the rows of an array have one length; a tuple gives several results"));
        }
    }
    Ok(Tensor::stack(rows, 0))
}

/// The dtype in which numbers end when they meet no tensor.
fn holding(numbers: &[Literal]) -> DType {
    let any = |test: fn(&Literal) -> bool| numbers.iter().any(test);
    if numbers.is_empty() || any(|number| matches!(number, Literal::Float(_))) {
        DType::F64
    } else if any(|number| matches!(*number, Literal::Int(value) if value > i64::MAX.into())) {
        DType::U64
    } else if any(|number| matches!(number, Literal::Int(_))) {
        DType::I64
    } else {
        DType::Bool
    }
}
