//! Kernels stay inside their buffers, however they are laid out and however large.

use tensorlift::{BOp, DType, Engine, Layout, Tensor, View, ViewMut};

mod guarded {
    use region::Protection;
    use tensorlift::{DType, Layout, Scalar, Tensor, View, ViewMut, bf16, f16, s};

    use crate::{dense, engines, trace};

    /// Pages between two that fault on any access.
    struct Guarded(region::Allocation);

    const PAGES: usize = 16;

    impl Guarded {
        fn new() -> Self {
            let page = region::page::size();
            let pages = region::alloc((PAGES + 2) * page, Protection::NONE).unwrap();
            // SAFETY: nothing else uses these fresh pages.
            unsafe { region::protect(pages.as_ptr::<u8>().add(page), PAGES * page, Protection::READ_WRITE).unwrap() };
            Self(pages)
        }

        /// `len` elements of `value`, which touch the guard after them or the one before.
        fn slice<T: Scalar>(&mut self, len: usize, at_end: bool, value: T) -> &mut [T] {
            let page = region::page::size();
            let spare = PAGES * page - len * size_of::<T>();
            // SAFETY: the range is inside the open pages, aligned, and filled before it becomes a slice.
            unsafe {
                let first = self.0.as_mut_ptr::<u8>().add(page + if at_end { spare } else { 0 }).cast::<T>();
                (0..len).for_each(|index| first.add(index).write(value));
                std::slice::from_raw_parts_mut(first, len)
            }
        }
    }

    fn stays_inside<T: Scalar>() {
        let (mut input, mut output, mut totals) = (Guarded::new(), Guarded::new(), Guarded::new());
        let widened = |x: &[Tensor]| Ok(vec![x[0].cast(f64::DTYPE).abs().cast(T::DTYPE), x[0].max(-1, false)]);
        let plain = |x: &[Tensor]| Ok(vec![x[0].maximum(x[0].abs()), x[0].min(-1, false)]);
        let graphs = [Tensor::trace(&[T::DTYPE], widened).unwrap(), Tensor::trace(&[T::DTYPE], plain).unwrap()];
        let one: T = true.cast();
        for kernel in engines().flat_map(|engine| graphs.clone().map(|graph| engine.kernel(graph))) {
            for (n, at_end) in (1..=130usize).flat_map(|n| [(n, false), (n, true)]) {
                let strided = |shape: &[usize], strides: &[isize], offset| Layout::new(shape, strides, offset).unwrap();
                let reversed = strided(&[1, n], &[0, -1], n - 1);
                let stepped = strided(&[1, n], &[0, 2 + n as isize % 3], 0);
                let transposed = strided(&[n % 17 + 1, n % 23 + 1], &[1, n as isize % 17 + 1], 0);
                for layout in [dense(&[1, n]), dense(&[n, 3]), reversed, stepped, transposed] {
                    let rows = layout.shape()[0];
                    let x = input.slice(layout.span(), at_end, one);
                    let (y, total) =
                        (output.slice(layout.span(), at_end, T::default()), totals.slice(rows, at_end, T::default()));
                    let mut outputs = [ViewMut::with_layout(&mut *y, &layout), ViewMut::new(&mut *total)];
                    kernel.run(&[View::with_layout(&*x, &layout)], &mut outputs).unwrap();
                    assert_eq!(y.iter().chain(&*total).filter(|&&value| value == one).count(), layout.count() + rows);
                }
            }
        }
    }

    /// The routines, and the copies that serve several streams at once.
    #[test]
    fn no_routine_or_interleaving_touches_a_guard_page() {
        let (mut input, mut output) = (Guarded::new(), Guarded::new());
        let strands = |x: &Tensor, step| {
            let strand = |first| x.flatten().slice(s![first..;step]) + 1;
            Tensor::stack((0..step).map(strand).rev(), -1)
        };
        let programs: [&dyn Fn(&Tensor) -> Tensor; 11] = [
            &|x| x.matmul(x.t()),
            &|x| x.t().matmul(x),
            &|x| x.slice(s![-2..]).matmul(x.t()),
            &|x| x.slice(s![.., 0]).matmul(x),
            &|x| x.take(x.slice(s![0]).cast(DType::I32) * -1, 0),
            &|x| x.cumsum(0) + x.cumsum(1),
            &|x| x.prod(0, true) + x.prod(1, true),
            &|x| Tensor::concat([x, &x.flip(..)], 1).pad(&[(1, 2)], 5),
            &|x| strands(x, 2),
            &|x| strands(x, 3),
            &|x| strands(x, 4),
        ];
        let shapes = [[1, 12], [3, 4], [12, 5], [36, 25], [49, 72], [60, 65]];
        for (engine, program) in engines().flat_map(|engine| programs.map(|program| (engine.clone(), program))) {
            let kernel = engine.kernel(trace(|[x]| program(x)));
            for (shape, at_end) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
                let elements: Vec<_> = (0..shape[0] * shape[1]).map(|at| f32::from(at % 7 < 4)).collect();
                let wanted = program(&Tensor::from_vec(elements.clone(), &shape));
                let (layout, wanted) = (dense(wanted.shape().unwrap()), wanted.to_vec::<f32>().unwrap());
                let (x, y) = (input.slice(elements.len(), at_end, 0f32), output.slice(wanted.len(), at_end, -1f32));
                x.copy_from_slice(&elements);
                kernel
                    .run(&[View::with_layout(&*x, dense(&shape))], &mut [ViewMut::with_layout(&mut *y, layout)])
                    .unwrap();
                assert_eq!(y, wanted, "{kernel:?}");
            }
        }
    }

    #[test]
    fn no_dtype_or_tail_touches_a_guard_page() {
        macro_rules! each {
            ($($type:ty),*) => { $(stays_inside::<$type>();)* };
        }
        each!(bf16, f16, f32, f64, u8, u16, u32, u64, i8, i16, i32, i64, bool);
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn positions_and_offsets_past_four_billion_are_right() {
    let engine = Engine::builder().threads(0).build().unwrap();
    let count = (1 << 32) + 1000;
    // Untouched pages take no memory.
    let mut elements = vec![0u8; count];
    let ends = ViewMut::with_layout(&mut elements, Layout::new(&[2, 1000], &[1 << 32, 1], 0).unwrap());
    let rows = Tensor::arange(0, 2000, 1, None).eq(1997).cast(DType::U8).reshape(&[2, 1000]).eval().unwrap();
    let scale = engine.op(BOp::Mul, DType::U8, &[]).unwrap();
    scale.run(&[rows.view().unwrap(), View::scalar(&7u8)], &mut [ends]).unwrap();
    let x = Tensor::from_vec(elements, &[count]);
    let (largest, place) = (x.max(.., false), x.argmax(.., false));
    Tensor::eval_all_on([&largest, &place], &engine).unwrap();
    assert_eq!((largest.item::<u8>().unwrap(), place.item::<i64>().unwrap()), (7, count as i64 - 3));
    let ones = Tensor::ones(&[count], DType::U8).sum(.., false);
    assert_eq!(ones.eval_on(&engine).unwrap().item::<u64>().unwrap(), count as u64);
}
