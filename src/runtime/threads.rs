//! Shares a stage's tasks among the calling thread and a rayon pool.
//!
//! Waking a thread takes longer than many a whole kernel. So the caller starts at once and never waits for a helper
//! that has not begun, and a helper that runs out of work looks for more a little while before it sleeps.

use std::{
    hint, io,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::workspace::{Needs, Workspace};
use crate::{allocation, error::Result};

/// Less work than this, about 5 µs of it, is not worth a hand-off.
const LEAST_SHARED_WORK: usize = 1_500_000;

/// The most work in one piece, some tens of milliseconds, so that an interrupt is seen soon.
const MOST_PIECE_WORK: u64 = 1 << 33;

const LINGER: Duration = Duration::from_micros(200);

/// The address space that a new thread may ask for: its stack, and 128 MiB while glibc places its heap.
const THREAD_ROOM: usize = 136 << 20;

/// How a stage divides.
#[derive(Clone, Copy, Debug)]
pub(super) struct Division {
    pub tasks: usize,
    /// Of all the tasks. A cycle is about a hundred.
    pub work: usize,
    /// More pieces even out the threads, but each may repeat some setting up.
    pub pieces_per_thread: usize,
}

type Run<'a> = dyn Fn(Range<usize>, &mut Workspace) -> Result<()> + Sync + 'a;

pub(super) struct Crew {
    board: Arc<Board>,
    /// `None` if the system refused the threads. The caller then does everything.
    pool: OnceLock<Option<ThreadPool>>,
}

/// The fields of `Board::state`: the helpers at work, whether more may join, and a count of jobs.
const WORKING: usize = OPEN - 1;
const OPEN: usize = 1 << 16;
const JOB: usize = OPEN << 1;

#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// Where a job is posted. It holds one at a time.
#[derive(Default)]
struct Board {
    is_taken: AtomicBool,
    state: Apart<AtomicUsize>,
    job: AtomicPtr<()>,
    awake: AtomicUsize,
    /// The next task of each thread's share. A thread starts on the same share each time, which its cache still holds.
    shares: Box<[Apart<AtomicUsize>]>,
}

struct Job<'a> {
    run: &'a Run<'a>,
    tasks: usize,
    piece: usize,
    needs: Needs,
    /// The first error or panic of a helper.
    failure: Mutex<Option<thread::Result<Result<()>>>>,
}

impl Crew {
    pub(super) fn new(threads: usize) -> Self {
        let board = Board { shares: (0..threads).map(|_| Apart::default()).collect(), ..Board::default() };
        Self { board: Arc::new(board), pool: OnceLock::new() }
    }

    pub(super) fn threads(&self) -> usize {
        self.board.shares.len()
    }

    /// Runs each task once. A thread that finds the crew busy runs its own tasks alone.
    pub(super) fn run(&self, division: Division, needs: Needs, workspace: &mut Workspace, run: &Run) -> Result<()> {
        let Division { tasks, work, pieces_per_thread } = division;
        let longest_piece = tasks.div_ceil((work as u64 / MOST_PIECE_WORK) as usize + 1);
        let board = &*self.board;
        if self.threads() == 1 || tasks == 1 || work < LEAST_SHARED_WORK || board.is_taken.swap(true, Acquire) {
            return (0..tasks)
                .step_by(longest_piece)
                .try_for_each(|start| run(start..tasks.min(start + longest_piece), workspace));
        }

        let piece = tasks.div_ceil(self.threads() * pieces_per_thread).min(longest_piece);
        let job = Job { run, tasks, piece, needs, failure: Mutex::new(None) };
        let posted = Posted::new(board, &job);
        self.wake((tasks.div_ceil(piece).min(self.threads())) - 1);
        let own = board.work(&job, 0, workspace);
        drop(posted);
        match job.failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            Some(Err(payload)) => panic::resume_unwind(payload),
            Some(Ok(helpers)) => own.and(helpers),
            None => own,
        }
    }

    fn wake(&self, wanted: usize) {
        let start =
            || ThreadPoolBuilder::new().num_threads(self.threads() - 1).spawn_handler(start_helper).build().ok();
        for _ in self.board.awake.load(SeqCst)..wanted {
            let Some(pool) = self.pool.get_or_init(start) else { return };
            self.board.awake.fetch_add(1, SeqCst);
            let board = self.board.clone();
            pool.spawn(move || board.help(rayon::current_thread_index().map_or(0, |index| index + 1)));
        }
    }
}

/// A thread that runs out of memory as it starts aborts the process. So each starts alone, and only with room to spare.
fn start_helper(helper: ThreadBuilder) -> io::Result<()> {
    hint::black_box(allocation::with_capacity::<u8>(THREAD_ROOM).map_err(io::Error::other)?);
    let (starting, started) = mpsc::channel::<()>();
    thread::Builder::new().name(format!("tensorlift-{}", helper.index())).spawn(move || {
        drop(starting);
        helper.run();
    })?;
    _ = started.recv();
    Ok(())
}

/// A job on the board. Dropping it, even in a panic, waits until no helper can touch the job.
struct Posted<'a>(&'a Board);

impl<'a> Posted<'a> {
    /// The caller has taken the board.
    fn new(board: &'a Board, job: &'a Job) -> Self {
        for (index, share) in board.shares.iter().enumerate() {
            share.0.store(board.share_start(job, index), Relaxed);
        }
        board.job.store(std::ptr::from_ref(job).cast_mut().cast(), Relaxed);
        board.state.0.fetch_add(JOB | OPEN, SeqCst);
        Self(board)
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        self.0.state.0.fetch_and(!OPEN, AcqRel);
        let mut spins = 0u32;
        while self.0.state.0.load(Acquire) & WORKING != 0 {
            spins = spins.saturating_add(1);
            if spins < 256 { hint::spin_loop() } else { thread::yield_now() }
        }
        self.0.is_taken.store(false, Release);
    }
}

impl Board {
    fn share_start(&self, job: &Job, index: usize) -> usize {
        (job.tasks.div_ceil(self.shares.len()) * index).min(job.tasks)
    }

    /// Works through this thread's share, and then through what is left of the others.
    fn work(&self, job: &Job, own: usize, workspace: &mut Workspace) -> Result<()> {
        for index in (own..self.shares.len()).chain(0..own) {
            let (next, end) = (&self.shares[index].0, self.share_start(job, index + 1));
            while next.load(Relaxed) < end {
                let start = next.fetch_add(job.piece, Relaxed);
                if start < end {
                    (job.run)(start..end.min(start + job.piece), workspace)?;
                }
            }
        }
        Ok(())
    }

    fn help(&self, own: usize) {
        let (mut done, mut idle_since) = (None, Instant::now());
        let is_new = |state: usize, done| state & OPEN != 0 && Some(state / JOB) != done;
        for spins in 1usize.. {
            if let Ok(state) =
                self.state.0.fetch_update(Acquire, Relaxed, |state| is_new(state, done).then_some(state + 1))
            {
                // SAFETY: the job was posted before it opened, and lives until `WORKING` is back at zero.
                self.take_part(unsafe { &*self.job.load(Relaxed).cast() }, own);
                self.state.0.fetch_sub(1, Release);
                (done, idle_since) = (Some(state / JOB), Instant::now());
            } else if spins % 256 != 0 {
                hint::spin_loop();
            } else if idle_since.elapsed() < LINGER {
                thread::yield_now();
            } else {
                // A job posted just now may have counted on this thread, so look once more after leaving.
                self.awake.fetch_sub(1, SeqCst);
                if !is_new(self.state.0.load(SeqCst), done) {
                    return;
                }
                self.awake.fetch_add(1, SeqCst);
            }
        }
    }

    fn take_part(&self, job: &Job, own: usize) {
        let work = || Workspace::with_spare(job.needs, |workspace| self.work(job, own, workspace));
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        if !matches!(outcome, Ok(Ok(()))) {
            job.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(outcome);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs two tasks, which wait for each other. So one is on the caller and one on a helper.
    fn on_both_threads(crew: &Crew, task: impl Fn(bool) + Sync) -> thread::Result<Result<()>> {
        let (caller, meeting) = (thread::current().id(), std::sync::Barrier::new(2));
        let division = Division { tasks: 2, work: LEAST_SHARED_WORK, pieces_per_thread: 1 };
        let run = |_, _: &mut Workspace| {
            meeting.wait();
            task(thread::current().id() == caller);
            Ok(())
        };
        panic::catch_unwind(AssertUnwindSafe(|| crew.run(division, Needs::default(), &mut Workspace::default(), &run)))
    }

    #[test]
    fn a_panic_in_a_task_reaches_the_caller_and_leaves_the_crew_whole() {
        let crew = Crew::new(2);
        for fails_on_caller in [false, true] {
            assert!(on_both_threads(&crew, |is_caller| assert_ne!(is_caller, fails_on_caller)).is_err());
            assert!(matches!(on_both_threads(&crew, drop), Ok(Ok(()))));
        }
    }
}
