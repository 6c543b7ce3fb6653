//! Many distinct kernels through a small cache leave the process's memory and maps flat.
//! It is alone in its binary because it measures the whole process. `TENSORLIFT_SOAK` sets the count.
#![cfg(target_os = "linux")]

use tensorlift::{Backend, DType, Engine, UOp, View, ViewMut};

/// Resident KiB, and the number of memory maps.
fn footprint() -> (usize, usize) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(
        !maps.lines().any(|map| map.split(' ').nth(1).unwrap().starts_with("rwx")),
        "a page is writable and executable"
    );
    (resident.trim_end_matches("kB").trim().parse().unwrap(), maps.lines().count())
}

#[test]
fn distinct_kernels_leave_memory_and_maps_flat() {
    let count = std::env::var("TENSORLIFT_SOAK").map_or(4000, |count| count.parse().unwrap());
    for backend in Backend::available() {
        let engine = Engine::builder().backend(backend).cache_bytes(1 << 20).build().unwrap();
        let run = |beta: usize| {
            let mut y = [0f32; 3];
            let kernel = engine.op(UOp::Affine, DType::F32, &[2.0, beta as f64]).unwrap();
            kernel.run(&[View::new(&[1f32; 3])], &mut [ViewMut::new(&mut y)]).unwrap();
            assert_eq!(y, [2.0 + beta as f32; 3]);
        };
        (0..2000).for_each(run);
        let start = footprint();
        (2000..2000 + count).for_each(run);
        let end = footprint();
        println!("{backend}: {count} kernels took (KiB, maps) from {start:?} to {end:?}");
        assert_eq!(engine.cache_stats().compiles, 2000 + count as u64);
        assert!(end.0 < start.0 + 1024 && end.1 < start.1 + 256);
    }
}
