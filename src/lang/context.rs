//! What built-in functions see of a session.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use super::{diagnostic::Outcome, object::Object};
use crate::{allocation, dtype::Constant, error::Result, runtime::Engine, tensor::Tensor};

type Printer = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Context {
    pub engine: Engine,
    pub printer: Option<Printer>,
    /// The program is to become a graph, so it may touch no file.
    pub tracing: bool,
    pub data_mode: bool,
    pub making_time: Duration,
    /// The program has had to compute some tensor in order to go on.
    pub computed_early: Arc<AtomicBool>,
    /// What `seed(n)` was last given, and how many arrays were drawn since.
    pub draws: (u64, u64),
}

impl Context {
    pub fn new(engine: Engine) -> Self {
        Self {
            engine,
            printer: None,
            tracing: false,
            data_mode: false,
            making_time: Duration::ZERO,
            computed_early: Arc::default(),
            draws: (0, 0),
        }
    }

    /// The seed of the next random array. The odd step keeps the streams of nearby seeds apart.
    pub fn next_seed(&mut self) -> u64 {
        let (seed, count) = self.draws;
        self.draws.1 += 1;
        seed.wrapping_add(count.wrapping_mul(0x2545_f491_4f6c_dd1d))
    }

    /// Evaluates tensors whose elements the program needs now.
    pub fn force_all(&self, tensors: &[&Tensor]) -> Result<()> {
        if tensors.iter().all(|tensor| tensor.is_evaluated()) {
            return Ok(());
        }
        self.computed_early.store(true, Ordering::Relaxed);
        Tensor::eval_all_on(tensors.iter().copied().chain(&Tensor::checkpoints(tensors)), &self.engine)
    }

    pub fn force(&self, tensor: &Tensor) -> Result<Tensor> {
        self.force_all(&[tensor]).map(|()| tensor.clone())
    }

    /// Evaluates a tensor and reads it in row-major order.
    pub fn elements(&self, tensor: &Tensor) -> Outcome<Vec<Constant>> {
        Ok(allocation::collect(self.force(tensor)?.elements()?)?)
    }

    /// Runs something that makes or reads an array.
    pub fn making(&mut self, make: impl FnOnce(&mut Self) -> Outcome<Object>) -> Outcome<Object> {
        let start = Instant::now();
        let made = match make(self)? {
            Object::Tensor(tensor) if self.data_mode => tensor.eval_on(&self.engine)?.into(),
            other => other,
        };
        self.making_time += start.elapsed();
        Ok(made)
    }
}
