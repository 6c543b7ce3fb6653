//! Instructions on real registers to bytes, with labels.

use iced_x86::{Code, Encoder, IcedError, Instruction, OpKind, Register};

pub(super) type Result<T = ()> = std::result::Result<T, IcedError>;

/// An operand, in Intel's order.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(Register),
    /// Base, index with its scale, and offset. From `rip`, the offset counts from the start of the bytes.
    Memory(Register, Option<(Register, u8)>, i32),
    Immediate(OpKind, i64),
    /// The mask register that chooses lanes, and whether the others become zero. It takes no position.
    Lanes(Register, bool),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl Operand {
    pub(super) fn stack(offset: usize) -> Self {
        Self::Memory(Register::RSP, None, offset as i32)
    }

    pub(super) fn signed(value: i32) -> Self {
        Self::Immediate(OpKind::Immediate32to64, value.into())
    }
}

pub(super) struct Assembler {
    encoder: Encoder,
    position: usize,
    labels: Vec<usize>,
    /// The end of each jump, and its label.
    jumps: Vec<(usize, usize)>,
}

impl Assembler {
    /// The code follows `data`, at a multiple of 64 bytes.
    pub(super) fn new(mut data: Vec<u8>, labels: usize) -> Self {
        data.resize(data.len().next_multiple_of(64), 0);
        let (mut encoder, position) = (Encoder::new(64), data.len());
        encoder.set_buffer(data);
        Self { encoder, position, labels: vec![0; labels], jumps: Vec::new() }
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn emit(&mut self, code: Code, operands: &[Operand]) -> Result {
        // `Instruction::with` is only for instructions with no operands.
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        let mut position = 0;
        for &operand in operands {
            match operand {
                Operand::Lanes(mask, zeroing) => {
                    instruction.set_op_mask(mask);
                    instruction.set_zeroing_masking(zeroing);
                    continue;
                }
                Operand::Register(register) => instruction.set_op_register(position, register),
                Operand::Memory(base, index, offset) => {
                    let (index, scale) = index.unwrap_or((Register::None, 1));
                    instruction.set_op_kind(position, OpKind::Memory);
                    instruction.set_memory_base(base);
                    instruction.set_memory_index(index);
                    instruction.set_memory_index_scale(scale.into());
                    instruction.set_memory_displacement64(i64::from(offset) as u64);
                    instruction.set_memory_displ_size((offset != 0).into());
                }
                Operand::Immediate(kind, value) => {
                    instruction.set_op_kind(position, kind);
                    instruction.set_immediate_i64(position, value);
                }
            }
            position += 1;
        }
        debug_assert_eq!(position, instruction.op_count(), "{code:?}");
        self.encode(&instruction)
    }

    fn encode(&mut self, instruction: &Instruction) -> Result {
        self.position += self.encoder.encode(instruction, self.position as u64)?;
        Ok(())
    }

    /// `code` ends in a 32-bit distance.
    pub(super) fn jump(&mut self, code: Code, label: usize) -> Result {
        self.encode(&Instruction::with_branch(code, 0)?)?;
        self.jumps.push((self.position, label));
        Ok(())
    }

    pub(super) fn bind(&mut self, label: usize) {
        self.labels[label] = self.position;
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        let mut bytes = self.encoder.take_buffer();
        for (end, label) in self.jumps {
            let distance = self.labels[label] as i32 - end as i32;
            bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        bytes
    }
}
