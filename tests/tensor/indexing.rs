//! Views, joins, picks and assignment.

use tensorlift::{
    DType::*,
    Index::{Ellipsis, NewAxis},
    Tensor, s,
};

use super::{check, counting, refused, values, vector};

#[test]
fn views_agree_on_data_and_on_lazy_tensors() {
    type Case = (fn(&Tensor) -> Tensor, &'static [usize], &'static [i32]);
    let cases: [Case; 10] = [
        (|x| x.slice(s![..;-1, 1..]), &[2, 2], &[4, 5, 1, 2]),
        (|x| x.slice(s![Ellipsis, NewAxis, -1]), &[2, 1], &[2, 5]),
        (|x| x.slice(s![1, 2..0;-1]), &[2], &[5, 4]),
        (|x| x.slice(s![1..-1]), &[0, 3], &[]),
        (|x| x.t(), &[3, 2], &[0, 3, 1, 4, 2, 5]),
        (|x| x.swapaxes(0, -1).reshape(&[2, -1]), &[2, 3], &[0, 3, 1, 4, 2, 5]),
        (|x| x.expand_dims([0, 2]).transpose([3, 0, 1, 2]).squeeze(..), &[3, 2], &[0, 3, 1, 4, 2, 5]),
        (|x| x.flip(..).flatten(), &[6], &[5, 4, 3, 2, 1, 0]),
        (|x| x.slice(s![.., ..1]).broadcast_to(&[2, 2]), &[2, 2], &[0, 0, 3, 3]),
        (|x| x.slice(s![1usize, 2usize]), &[], &[5]),
    ];
    for (view, shape, want) in cases {
        let x = counting(&[2, 3], I32);
        assert_eq!(view(&x).as_slice::<i32>().unwrap(), want);
        check(view(&x), shape, want);
        check(view(&x.abs()), shape, want);
    }
}

#[test]
fn joining_padding_picking_and_running_sums() {
    let x = counting(&[2, 2], I32);
    check(Tensor::concat([&x, &(&x + 10).slice(s![.., 1..])], -1), &[2, 3], &[0, 1, 11, 2, 3, 13]);
    check(Tensor::concat([x.t(), Tensor::scalar(9)], None), &[5], &[0, 2, 1, 3, 9]);
    check(Tensor::stack([&x, &-&x], -1), &[2, 2, 2], &[0, 0, 1, -1, 2, -2, 3, -3]);
    check(x.pad(&[(0, 1), (1, 0)], 7), &[3, 3], &[7, 0, 1, 7, 2, 3, 7, 7, 7]);
    check(x.flatten().pad(&[(1, 1)], None), &[6], &[0, 0, 1, 2, 3, 0]);
    check(x.take(vector(&[-1i8, 0, 1]), 1), &[2, 3], &[1, 0, 1, 3, 2, 3]);
    check(x.t().take(1, None), &[], &[2]);
    check(x.cumsum(0), &[2, 2], &[0i64, 1, 2, 4]);
    check(x.t().cumsum(None), &[4], &[0i64, 2, 3, 6]);
}

#[test]
fn assigning_to_a_slice_writes_where_the_slice_reads() {
    let x = counting(&[3, 4, 5], I32);
    let slices: [&[_]; 8] = [
        s![],
        s![1],
        s![-1, 2, 3],
        s![..;-1, 1..3],
        s![Ellipsis, 4..0;-3],
        s![NewAxis, ..;2, NewAxis, 0, Ellipsis],
        s![1..1],
        s![0, Ellipsis, 1.., 2..3],
    ];
    for indices in slices {
        let places = x.slice(indices);
        let shape = places.shape().unwrap();
        for value in [counting(shape, I32) + 100, counting(&shape[shape.len().saturating_sub(1)..], I32) - 9] {
            let mut want = x.to_vec::<i32>().unwrap();
            for (place, value) in values(&places).into_iter().zip(values(&value.broadcast_to(shape))) {
                want[place as usize] = value as i32;
            }
            check(x.with_slice(indices, value), &[3, 4, 5], &want);
        }
    }
    check(vector(&[1u8, 2]).with_slice(s![0], 7.9), &[2], &[7u8, 2]);
}

#[test]
fn masks_select_and_assign() {
    let (x, rows) = (counting(&[3, 2], I32), vector(&[true, false, true]));
    check(x.masked(&x.gt(2)), &[3], &[3, 4, 5]);
    check(x.t().masked(&x.t().gt(2)), &[3], &[4, 3, 5]);
    check(x.masked(&x.gt(9)), &[0], &[0; 0]);
    check(x.masked(&rows), &[2, 2], &[0, 1, 4, 5]);
    check(x.with_masked(&x.gt(2), -1), &[3, 2], &[0, 1, 2, -1, -1, -1]);
    check(x.with_masked(&x.gt(2), vector(&[7, 8, 9])), &[3, 2], &[0, 1, 2, 7, 8, 9]);
    check(x.with_masked(&rows, vector(&[7, 8])), &[3, 2], &[7, 8, 2, 3, 7, 8]);
    check(x.with_masked(&rows, counting(&[2, 1], I32) + 7), &[3, 2], &[7, 7, 2, 3, 8, 8]);
    refused(x.with_masked(&x.gt(2), vector(&[7, 8])), "does not broadcast to [3]");
}
