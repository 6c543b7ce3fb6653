//! Writes Cranelift IR for vectors of one lane count. Each value takes one register, of at least 128 bits.

mod arithmetic;
mod integers;
mod lanes;
mod memory;

use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    ir::{
        self, AbiParam, Block, BlockArg, Endianness, ExtFuncData, ExternalName, FuncRef, Function, InstBuilder,
        InstructionData, MemFlagsData, Opcode, Signature, Type, Value, condcodes::IntCC, types,
    },
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use integers::Count;

use super::{Intrinsic, Target};
use crate::dtype::{Constant, DType};

/// The type of addresses, sizes and columns.
pub(super) const WORD: Type = types::I64;

pub(super) struct Emitter<'f> {
    cursor: FuncCursor<'f>,
    pub target: Target,
    /// The lanes that matter. Outside the loops over columns there is one.
    pub lanes: usize,
    intrinsics: Vec<Intrinsic>,
    imports: FxHashMap<Import, FuncRef>,
    pool: FxHashMap<Splat, ir::Constant>,
    /// Constants made since the last [`Emitter::forget_constants`], in this block.
    recent: Vec<(Splat, Value)>,
    hoisting: Option<Hoisting>,
    /// For the result of each float negation, its operand.
    negations: FxHashMap<Value, Value>,
}

/// An intrinsic, with the types of its result and its operands.
type Import = (Intrinsic, Option<Type>, SmallVec<[Type; 4]>);

/// A vector type, and the bits of each lane.
type Splat = (Type, u64);

/// Constants that a loop keeps in its spare registers.
struct Hoisting {
    preheader: Block,
    room: usize,
    constants: Vec<(Splat, Value)>,
}

/// Where a branch goes, and the block's arguments.
pub(super) type Edge<'a> = (Block, &'a [Value]);

fn int(size: usize) -> Type {
    [types::I8, types::I16, types::I32, types::I64][size.ilog2() as usize]
}

/// The type of `bytes` bytes in lanes of `lane`.
fn filled(lane: Type, bytes: usize) -> Type {
    lane.by(bytes as u32 / lane.bytes()).expect("lane counts are powers of two")
}

impl<'f> Emitter<'f> {
    pub(super) fn new(function: &'f mut Function, target: Target) -> Self {
        Self {
            cursor: FuncCursor::new(function),
            target,
            lanes: 1,
            intrinsics: Vec::new(),
            imports: FxHashMap::default(),
            pool: FxHashMap::default(),
            recent: Vec::new(),
            hoisting: None,
            negations: FxHashMap::default(),
        }
    }

    /// Starts the function, and gives its parameters.
    pub(super) fn start<const N: usize>(&mut self) -> [Value; N] {
        self.cursor.func.signature.params = vec![AbiParam::new(WORD); N];
        let entry = self.block();
        self.enter(entry);
        [(); N].map(|()| self.cursor.func.dfg.append_block_param(entry, WORD))
    }

    pub(super) fn finish(mut self) -> Vec<Intrinsic> {
        self.ins().return_(&[]);
        self.intrinsics
    }

    pub(super) fn ins(&mut self) -> impl InstBuilder<'_> + use<'_, 'f> {
        self.cursor.ins()
    }

    /// A block that takes its parameters from the first branch to it.
    pub(super) fn block(&mut self) -> Block {
        self.cursor.func.dfg.make_block()
    }

    /// Puts `block` last and goes on in it. Gives its parameters.
    pub(super) fn enter(&mut self, block: Block) -> Vec<Value> {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        self.forget_constants();
        self.cursor.func.dfg.block_params(block).to_vec()
    }

    pub(super) fn enter_cold(&mut self, block: Block) -> Vec<Value> {
        let parameters = self.enter(block);
        self.cursor.func.layout.set_cold(block);
        parameters
    }

    pub(super) fn current(&self) -> Block {
        self.cursor.current_block().expect("the function has been started")
    }

    /// Writes into an earlier block, just before its branch.
    pub(super) fn within<T>(&mut self, block: Block, write: impl FnOnce(&mut Self) -> T) -> T {
        let (position, recent) = (self.cursor.position(), std::mem::take(&mut self.recent));
        let hoisting = self.hoisting.take();
        self.cursor.goto_last_inst(block);
        let result = write(self);
        self.cursor.set_position(position);
        (self.recent, self.hoisting) = (recent, hoisting);
        result
    }

    fn arguments(&mut self, (block, values): Edge) -> SmallVec<[BlockArg; 8]> {
        for &value in &values[self.cursor.func.dfg.num_block_params(block)..] {
            let ty = self.type_of(value);
            self.cursor.func.dfg.append_block_param(block, ty);
        }
        values.iter().map(|&value| value.into()).collect()
    }

    pub(super) fn jump(&mut self, to: Edge) {
        let arguments = self.arguments(to);
        self.ins().jump(to.0, &arguments);
    }

    /// Jumps to a new block and goes on in it. Gives the block and its parameters.
    pub(super) fn begin_loop(&mut self, initial: &[Value]) -> (Block, Vec<Value>) {
        let head = self.block();
        self.jump((head, initial));
        (head, self.enter(head))
    }

    /// Goes back to `head` while its first argument is below `end`, and goes on in a new block.
    pub(super) fn end_loop(&mut self, head: Edge, end: Value) {
        let after = self.block();
        self.branch_on(IntCC::SignedLessThan, head.1[0], end, head, (after, &[]));
        self.enter(after);
    }

    pub(super) fn branch(&mut self, condition: Value, yes: Edge, no: Edge) {
        let (yes_arguments, no_arguments) = (self.arguments(yes), self.arguments(no));
        self.ins().brif(condition, yes.0, &yes_arguments, no.0, &no_arguments);
    }

    pub(super) fn branch_on(&mut self, comparison: IntCC, a: Value, b: Value, yes: Edge, no: Edge) {
        let condition = self.ins().icmp(comparison, a, b);
        self.branch(condition, yes, no);
    }

    pub(super) fn word(&mut self, value: usize) -> Value {
        self.ins().iconst(WORD, value as i64)
    }

    pub(super) fn advance(&mut self, word: Value, by: usize) -> Value {
        self.advance_by(word, by as i64)
    }

    pub(super) fn advance_by(&mut self, word: Value, by: i64) -> Value {
        if by == 0 { word } else { self.ins().iadd_imm_s(word, by) }
    }

    fn type_of(&self, value: Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn lane_size(&self, value: Value) -> usize {
        self.type_of(value).lane_type().bytes() as usize
    }

    fn register_size(&self, value: Value) -> usize {
        self.type_of(value).bytes() as usize
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.cursor.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }

    /// The register for the current lanes of `dtype`. The 16-bit floats are kept as integers.
    fn vector(&self, dtype: DType) -> Type {
        let lane = match dtype {
            DType::F32 => types::F32,
            DType::F64 => types::F64,
            _ => int(dtype.size()),
        };
        filled(lane, (self.lanes * dtype.size()).max(16))
    }

    fn int_vector(&self, size: usize) -> Type {
        self.vector(DType::int(size, true))
    }

    fn bitcast(&mut self, value: Value, to: Type) -> Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(value) == to { value } else { self.ins().bitcast(to, flags, value) }
    }

    /// The same register, as integer lanes of `size` bytes.
    fn regroup(&mut self, value: Value, size: usize) -> Value {
        self.bitcast(value, filled(int(size), self.register_size(value)))
    }

    fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let (inst, dfg) = self.ins().Binary(opcode, ty, a, b);
        dfg.first_result(inst)
    }

    /// `opcode` with a constant second operand.
    fn with_constant(&mut self, opcode: Opcode, a: Value, bits: u64) -> Value {
        let b = self.splat(self.type_of(a), bits);
        self.binary(opcode, a, b)
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Value {
        self.splat(self.vector(constant.dtype()), constant.bits())
    }

    fn splat(&mut self, ty: Type, bits: u64) -> Value {
        let key = (ty, bits);
        let hoisted = self.hoisting.iter().flat_map(|hoisting| &hoisting.constants);
        if let Some(&(_, value)) = self.recent.iter().chain(hoisted).find(|(known, _)| *known == key) {
            return value;
        }
        let handle = *self.pool.entry(key).or_insert_with(|| {
            let lane = &bits.to_le_bytes()[..ty.lane_type().bytes() as usize];
            self.cursor.func.dfg.constants.insert(lane.repeat(ty.lane_count() as usize).into())
        });
        if let Some(mut hoisting) = self.hoisting.take_if(|hoisting| hoisting.constants.len() < hoisting.room) {
            let value = self.within(hoisting.preheader, |emit| emit.ins().vconst(ty, handle));
            hoisting.constants.push((key, value));
            self.hoisting = Some(hoisting);
            return value;
        }
        let value = self.ins().vconst(ty, handle);
        self.recent.push((key, value));
        value
    }

    /// A constant of type `ty`, byte by byte.
    fn table(&mut self, ty: Type, byte: impl Fn(usize) -> u8) -> Value {
        let handle = self.cursor.func.dfg.constants.insert((0..ty.bytes() as usize).map(byte).collect());
        self.ins().vconst(ty, handle)
    }

    /// True for a constant that has `byte` throughout.
    fn is_all(&self, value: Value, byte: u8) -> bool {
        let Some(InstructionData::UnaryConst { constant_handle, .. }) = self.definition(value) else { return false };
        self.cursor.func.dfg.constants.get(constant_handle).iter().all(|&other| other == byte)
    }

    /// A constant that is needed again will be loaded again, so that it holds no register meanwhile.
    pub(super) fn forget_constants(&mut self) {
        self.recent.clear();
    }

    /// Until [`Emitter::stop_hoisting`], the first `room` constants are made in `preheader`.
    pub(super) fn hoist_constants(&mut self, preheader: Block, room: usize) {
        self.hoisting = Some(Hoisting { preheader, room, constants: Vec::new() });
    }

    pub(super) fn stop_hoisting(&mut self) {
        self.hoisting = None;
    }

    fn call(&mut self, intrinsic: Intrinsic, result: Option<Type>, args: &[Value]) -> ir::Inst {
        let key = (intrinsic, result, args.iter().map(|&arg| self.type_of(arg)).collect());
        let function = &mut *self.cursor.func;
        let call_conv = function.signature.call_conv;
        let import = *self.imports.entry(key).or_insert_with_key(|(_, _, params)| {
            let signature = function.import_signature(Signature {
                params: params.iter().copied().map(AbiParam::new).collect(),
                returns: result.map(AbiParam::new).into_iter().collect(),
                call_conv,
            });
            self.intrinsics.push(intrinsic);
            let name = ExternalName::testcase(intrinsic.name());
            function.import_function(ExtFuncData { name, signature, colocated: false, patchable: false })
        });
        self.ins().call(import, args)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, result: Type, args: &[Value]) -> Value {
        let call = self.call(intrinsic, Some(result), args);
        self.cursor.func.dfg.first_result(call)
    }
}
