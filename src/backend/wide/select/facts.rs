//! What selection needs to know of each value before it starts.

use cranelift_codegen::{
    entity::{EntityRef, EntitySet, SecondaryMap},
    ir::{Inst, InstructionData, Opcode, Value},
    packed_option::PackedOption,
};

use crate::lower::{Intrinsic, Lowered};

pub(super) struct Facts<'a> {
    lowered: &'a Lowered,
    /// For a value that only renames a register, the one that fills it.
    sources: SecondaryMap<Value, PackedOption<Value>>,
    uses: SecondaryMap<Value, u32>,
    masks: EntitySet<Value>,
    /// Two instructions share an epoch if they share a block, and nothing writes memory between them.
    epochs: SecondaryMap<Inst, u32>,
}

impl<'a> Facts<'a> {
    pub(super) fn gather(lowered: &'a Lowered, has_mask_registers: bool) -> Self {
        let (dfg, layout) = (&lowered.function.dfg, &lowered.function.layout);
        let mut facts = Self {
            lowered,
            sources: SecondaryMap::with_capacity(dfg.num_values()),
            uses: SecondaryMap::with_capacity(dfg.num_values()),
            masks: EntitySet::new(),
            epochs: SecondaryMap::with_capacity(dfg.num_insts()),
        };
        let mut epoch = 0;
        for inst in layout.blocks().flat_map(|block| layout.block_insts(block)) {
            let (opcode, args, result) =
                (dfg.insts[inst].opcode(), dfg.inst_args(inst), dfg.inst_results(inst).first());
            facts.epochs[inst] = epoch;
            epoch += u32::from(result.is_none());
            // An `fneg` is only ever an operand of an `fma`, which takes it in.
            let renames = matches!(opcode, Opcode::Bitcast | Opcode::Ireduce | Opcode::Fneg)
                || matches!(facts.intrinsic(inst), Some(Intrinsic::ResizeMask | Intrinsic::LowerHalf));
            match (result, opcode) {
                (Some(&result), _) if renames => {
                    facts.sources[result] = facts.source(args[0]).into();
                    continue;
                }
                (Some(&result), Opcode::Icmp | Opcode::Fcmp)
                    if has_mask_registers && dfg.value_type(result).is_vector() =>
                {
                    facts.masks.insert(result);
                }
                (Some(&result), Opcode::Band | Opcode::Bor | Opcode::Bxor | Opcode::Bnot) if facts.is_mask(args[0]) => {
                    facts.masks.insert(result);
                }
                _ => {}
            }
            for value in dfg.inst_values(inst) {
                let source = facts.source(value);
                facts.uses[source] += 1;
            }
        }
        facts
    }

    pub(super) fn source(&self, value: Value) -> Value {
        self.sources[value].expand().unwrap_or(value)
    }

    /// True if the value lives in a mask register.
    pub(super) fn is_mask(&self, value: Value) -> bool {
        self.masks.contains(self.source(value))
    }

    pub(super) fn has_one_use(&self, value: Value) -> bool {
        self.uses[self.source(value)] == 1
    }

    pub(super) fn same_epoch(&self, one: Inst, other: Inst) -> bool {
        self.epochs[one] == self.epochs[other]
    }

    pub(super) fn intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        let InstructionData::Call { func_ref, .. } = self.lowered.function.dfg.insts[inst] else { return None };
        Some(self.lowered.intrinsics[func_ref.index()])
    }
}
