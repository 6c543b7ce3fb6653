//! Register allocation, by regalloc2.

use std::cell::RefCell;

use regalloc2::{Ctx, MachineEnv, Output, PReg, PRegSet, RegClass, RegallocOptions, checker::Checker};

use super::machine::{Function, MASK};
use crate::backend::IS_CHECKING;
use crate::lower::Target;

thread_local! {
    /// The allocator's buffers, kept from one kernel to the next.
    static CONTEXT: RefCell<Ctx> = RefCell::default();
}

fn registers(class: RegClass, numbers: impl Iterator<Item = usize>) -> PRegSet {
    numbers.fold(PRegSet::empty(), |set, number| set.with(PReg::new(number, class)))
}

pub(super) fn allocate<T>(function: &Function, target: Target, then: impl FnOnce(&Output) -> T) -> Result<T, String> {
    let machine = MachineEnv {
        preferred_regs_by_class: [
            // All but `rsp` and `rbp`.
            registers(RegClass::Int, (0..4).chain(6..16)),
            // `k0` cannot choose lanes.
            registers(MASK, 1..8),
            registers(RegClass::Vector, 0..target.vector_registers()),
        ],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = RegallocOptions { validate_ssa: IS_CHECKING, ..Default::default() };
    CONTEXT.with_borrow_mut(|context| {
        let output =
            regalloc2::run_with_ctx(function, &machine, &options, context).map_err(|error| error.to_string())?;
        if IS_CHECKING {
            let mut checker = Checker::new(function, &machine);
            checker.prepare(output);
            checker.run().map_err(|errors| format!("{errors:?}"))?;
        }
        Ok(then(output))
    })
}
