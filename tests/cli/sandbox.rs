//! The binary in a process that is refused executable memory, or has little memory of any kind.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter, sock_fprog};

use super::{BINARY, Folder, Run};

/// Runs the binary with each of these `calls` refused where it asks for all of `protection`, as hardened services are.
fn refusing(calls: [libc::c_long; 2], protection: i32, args: &[&str]) -> Run {
    let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    // The call's number is at 0 in `seccomp_data`, and its third argument at 32.
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, calls[0] as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, calls[1] as u32, 0, 4),
        step(BPF_LD | BPF_W | BPF_ABS, 32, 0, 0),
        step(BPF_ALU | BPF_AND | BPF_K, protection as u32, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, protection as u32, 0, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let restrict = move || {
        let filter = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // SAFETY: the filter outlives the calls, which only restrict the child.
        let status = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize)
                | libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const filter)
        };
        if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    let folder = Folder::new();
    let mut command = folder.command(BINARY);
    // SAFETY: between fork and exec, the closure makes system calls and nothing else.
    Run::of(unsafe { command.args(args).pre_exec(restrict) }, "")
}

#[test]
fn no_back_end_asks_for_writable_code() {
    for backend in tensorlift::Backend::available() {
        let args = ["eval", "--backend", backend.name(), "arange(3) * 2"];
        let run = refusing([libc::SYS_mmap, libc::SYS_mprotect], libc::PROT_WRITE | libc::PROT_EXEC, &args);
        assert_eq!(run.printed(), "[0 2 4]");
    }
}

#[test]
fn auto_is_the_interpreter_where_executable_memory_is_refused() {
    let without_executable_memory = |args: &[&str]| refusing([libc::SYS_mprotect; 2], libc::PROT_EXEC, args);
    assert_eq!(without_executable_memory(&["eval", "arange(3) * 2"]).printed(), "[0 2 4]");
    let timed = without_executable_memory(&["bench", "--json", "--backend", "auto", "arange(3) * 2"]).printed();
    assert!(timed.contains("\"interp\""), "{timed}");
    without_executable_memory(&["eval", "--backend", "cranelift", "1"])
        .assert_fails(1, "executable memory was refused");
}

#[test]
fn memory_past_the_limit_is_an_error_that_leaves_files_alone() {
    let folder = Folder::new();
    folder.write("y.npy", "what was there");
    for program in ["randn(10**9)", "ones(10**9) + 1", "cumsum(ones(10**9))[-1] + 1", "arange(10**9)"] {
        let run = folder.shell(&format!("ulimit -v 1000000; tensorlift eval -o y.npy '{program}'"));
        run.assert_fails(1, "cannot allocate");
    }
    assert_eq!((folder.names(), folder.read("y.npy")), (vec!["y.npy".into()], b"what was there".into()));
}

#[test]
fn many_small_allocations_past_the_limit_are_an_error_too() {
    let folder = Folder::new();
    folder.write("long.tl", format!("x = arange(3); x{}", " + x".repeat(2_000_000)));
    for program in ["'zeros(2000000, 2).tolist()'", "'list(zeros(3000000))'", "-f long.tl"] {
        folder.shell(&format!("ulimit -v 200000; tensorlift eval {program}")).assert_fails(1, "error: cannot allocate");
    }
    let printed = folder.shell("ulimit -v 200000; tensorlift eval '[0] * 2000000'").printed();
    assert_eq!(printed.len(), 3 * 2_000_000);
}

/// Under some of these limits, memory runs out while the header is made, when the temporary file is already there.
#[test]
fn memory_that_runs_out_during_a_write_leaves_no_file() {
    let (folder, mut statuses) = (Folder::new(), Vec::new());
    for megabytes in (40..=120).step_by(4).chain([1000]) {
        folder.write("y.safetensors", "what was there");
        let program = "x = arange(1); save('y.safetensors', *[x] * 100000)";
        let run = folder.shell(&format!("ulimit -v {megabytes}000; tensorlift eval \"{program}\""));
        assert_eq!(folder.names(), ["y.safetensors"], "{megabytes} MB");
        if run.status != Some(0) {
            run.assert_fails(1, "cannot allocate");
            assert_eq!(folder.read("y.safetensors"), b"what was there");
        }
        statuses.extend(run.status);
    }
    assert!(statuses.contains(&0) && statuses.contains(&1), "{statuses:?}");
}

/// Just above the least memory that one thread needs, another's stack fits and what it allocates next does not.
#[test]
fn a_thread_that_has_no_room_to_start_is_done_without() {
    let folder = Folder::new();
    let run = |threads: usize, kibibytes: usize| {
        let program = "(arange(3000)[:, None] * arange(1000) % 7).max()";
        folder.shell(&format!("ulimit -v {kibibytes}; tensorlift eval --threads {threads} '{program}'"))
    };
    let limits: Vec<usize> = (0..200_000).step_by(64).collect();
    let least = limits[limits.partition_point(|&limit| run(1, limit).status != Some(0))];
    for limit in (least + 1024..least + 2560).step_by(8) {
        let run = run(2, limit);
        assert_eq!((run.status, &*run.stderr), (Some(0), ""), "{limit} KiB");
    }
}

#[test]
fn a_signal_during_a_write_leaves_no_file() {
    let folder = Folder::new();
    for signal in [libc::SIGINT, libc::SIGTERM] {
        folder.write("y.npy", "what was there");
        let mut command = folder.command(BINARY);
        // SAFETY: between fork and exec, the closure makes one system call. A shell may have had the signal ignored.
        unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal, libc::SIG_DFL))) };
        let mut child = command.args(["eval", "save('y.npy', ones(10**8))"]).spawn().unwrap();
        let is_written = |name: &String| name != "y.npy" && folder.path(name).metadata().is_ok_and(|it| it.len() > 0);
        while !folder.names().iter().any(is_written) {
            assert!(child.try_wait().unwrap().is_none(), "the write was never seen");
        }
        // SAFETY: the process is this test's own child, and has not been waited for.
        unsafe { libc::kill(child.id() as _, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!((folder.names(), folder.read("y.npy")), (vec!["y.npy".into()], b"what was there".into()));
    }
}
