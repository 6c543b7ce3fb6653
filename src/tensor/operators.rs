//! Rust's operators, with Python's meaning: `/` is `true_divide` and `%` is `remainder`.

use std::ops;

use half::{bf16, f16};

use super::{Operand, Tensor};
use crate::ops::{BOp, UOp};

macro_rules! binary {
    ($($op:ident: $trait:ident::$method:ident, $assign_trait:ident::$assign:ident;)*) => {$(
        binary!(@tensor_first $op, $trait, $method: Tensor, &Tensor);
        binary!(@scalar_first $op, $trait, $method: bf16, f16, f32, f64, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool);

        /// Rebinds this handle. Its clones keep the old value.
        impl<T: Into<Operand>> ops::$assign_trait<T> for Tensor {
            #[track_caller]
            fn $assign(&mut self, rhs: T) {
                *self = ops::$trait::$method(&*self, rhs);
            }
        }
    )*};
    (@tensor_first $op:ident, $trait:ident, $method:ident: $($lhs:ty),*) => {$(
        impl<T: Into<Operand>> ops::$trait<T> for $lhs {
            type Output = Tensor;

            #[track_caller]
            fn $method(self, rhs: T) -> Tensor {
                Tensor::scalar_op(BOp::$op, [self.into(), rhs.into()])
            }
        }
    )*};
    (@scalar_first $op:ident, $trait:ident, $method:ident: $($lhs:ty),*) => {$(
        binary!(@one $op, $trait, $method, $lhs, Tensor);
        binary!(@one $op, $trait, $method, $lhs, &Tensor);
    )*};
    (@one $op:ident, $trait:ident, $method:ident, $lhs:ty, $rhs:ty) => {
        impl ops::$trait<$rhs> for $lhs {
            type Output = Tensor;

            #[inline]
            #[track_caller]
            fn $method(self, rhs: $rhs) -> Tensor {
                Tensor::scalar_op(BOp::$op, [self.into(), rhs.into()])
            }
        }
    };
}

binary! {
    Add: Add::add, AddAssign::add_assign;
    Sub: Sub::sub, SubAssign::sub_assign;
    Mul: Mul::mul, MulAssign::mul_assign;
    TrueDivide: Div::div, DivAssign::div_assign;
    Remainder: Rem::rem, RemAssign::rem_assign;
    BitwiseAnd: BitAnd::bitand, BitAndAssign::bitand_assign;
    BitwiseOr: BitOr::bitor, BitOrAssign::bitor_assign;
    BitwiseXor: BitXor::bitxor, BitXorAssign::bitxor_assign;
    BitwiseLeftShift: Shl::shl, ShlAssign::shl_assign;
    BitwiseRightShift: Shr::shr, ShrAssign::shr_assign;
}

macro_rules! unary {
    ($($op:ident: $trait:ident::$method:ident for $type:ty;)*) => {$(
        impl ops::$trait for $type {
            type Output = Tensor;

            #[track_caller]
            fn $method(self) -> Tensor {
                Tensor::scalar_op(UOp::$op, [self.into()])
            }
        }
    )*};
}

unary! {
    Neg: Neg::neg for Tensor;
    Neg: Neg::neg for &Tensor;
    BitwiseNot: Not::not for Tensor;
    BitwiseNot: Not::not for &Tensor;
}
