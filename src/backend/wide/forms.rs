//! The one table of vector instructions, for VEX and EVEX at every width.
//!
//! iced numbers an instruction's encodings in a row: VEX at 128 and 256 bits, then EVEX at 128, 256 and 512. So a
//! form names only the first, and debug builds check the rest. Its encoder refuses registers that do not fit the encoding it is given.

use cranelift_codegen::ir::{Opcode, Type, types::*};
use iced_x86::Code::{self, *};

use crate::lower::{Intrinsic, Shift};

/// The 128-bit encodings of an instruction, where it has them.
#[derive(Clone, Copy)]
pub(super) struct Form {
    vex: Option<usize>,
    evex: Option<usize>,
}

fn numbered(number: usize) -> Code {
    Code::try_from(number).expect("the table names instructions that exist")
}

fn both(vex: Code) -> Form {
    debug_assert_eq!(numbered(vex as usize + 2).mnemonic(), vex.mnemonic());
    Form { vex: Some(vex as usize), evex: Some(vex as usize + 2) }
}

/// Where the instructions for lanes of 4 and 8 bytes share an opcode, both VEX rows come before both EVEX rows.
fn twins(first: Code, lane: Type) -> Form {
    let second = usize::from(lane.bytes() == 8);
    let (vex, evex) = (first as usize + 2 * second, first as usize + 4 + 3 * second);
    debug_assert_eq!(numbered(evex).mnemonic(), numbered(vex).mnemonic());
    Form { vex: Some(vex), evex: Some(evex) }
}

const fn pair(vex: Code, evex: Code) -> Form {
    Form { vex: Some(vex as usize), evex: Some(evex as usize) }
}

const fn vex(vex: Code) -> Form {
    Form { vex: Some(vex as usize), evex: None }
}

const fn evex(evex: Code) -> Form {
    Form { vex: None, evex: Some(evex as usize) }
}

const NONE: Form = Form { vex: None, evex: None };

impl Form {
    pub(super) fn code(self, evex: bool, bytes: usize) -> Code {
        let first = if evex { self.evex } else { self.vex }.expect("`lower` asks only for what the target has");
        let [first, code] = [first, first + (bytes / 16).ilog2() as usize].map(numbered);
        debug_assert_eq!(code.mnemonic(), first.mnemonic());
        debug_assert_eq!(format!("{code:?}").starts_with("EVEX"), evex, "{code:?}");
        code
    }
}

/// Of the forms for lanes of 1, 2, 4 and 8 bytes.
fn sized(lane: Type, forms: [Form; 4]) -> Form {
    forms[lane.bytes().ilog2() as usize]
}

fn floats(lane: Type, single: Code, double: Code) -> Form {
    both(if lane == F32 { single } else { double })
}

pub(super) const MOVE: Form = pair(VEX_Vmovaps_xmm_xmmm128, EVEX_Vmovaps_xmm_k1z_xmmm128);
pub(super) const LOAD: Form = pair(VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128);
pub(super) const STORE: Form = pair(VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm);
pub(super) const TERNARY_LOGIC: Form = evex(EVEX_Vpternlogd_xmm_k1z_xmm_xmmm128b32_imm8);
pub(super) const FROM_WORD: Form = pair(VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64);
pub(super) const BYTE_SIGNS: [Code; 2] = [VEX_Vpmovmskb_r32_xmm, VEX_Vpmovmskb_r32_ymm];

/// Lane by lane, with the operands in the order of the IR.
#[rustfmt::skip]
pub(super) fn arithmetic(opcode: Opcode, lane: Type) -> Form {
    use Opcode::*;
    let all = |codes: [Code; 4]| sized(lane, codes.map(both));
    let wider_on_evex = |[b, w, d, q]: [Code; 4]| sized(lane, [both(b), both(w), both(d), evex(q)]);
    let bits = |float, vex, evex| if lane.is_float() { both(float) } else { pair(vex, evex) };
    match opcode {
        Fadd => floats(lane, VEX_Vaddps_xmm_xmm_xmmm128, VEX_Vaddpd_xmm_xmm_xmmm128),
        Fsub => floats(lane, VEX_Vsubps_xmm_xmm_xmmm128, VEX_Vsubpd_xmm_xmm_xmmm128),
        Fmul => floats(lane, VEX_Vmulps_xmm_xmm_xmmm128, VEX_Vmulpd_xmm_xmm_xmmm128),
        Fdiv => floats(lane, VEX_Vdivps_xmm_xmm_xmmm128, VEX_Vdivpd_xmm_xmm_xmmm128),
        Sqrt => floats(lane, VEX_Vsqrtps_xmm_xmmm128, VEX_Vsqrtpd_xmm_xmmm128),
        Floor | Ceil | Trunc | Nearest if lane == F32 =>
            pair(VEX_Vroundps_xmm_xmmm128_imm8, EVEX_Vrndscaleps_xmm_k1z_xmmm128b32_imm8),
        Floor | Ceil | Trunc | Nearest =>
            pair(VEX_Vroundpd_xmm_xmmm128_imm8, EVEX_Vrndscalepd_xmm_k1z_xmmm128b64_imm8),
        Fcmp => floats(lane, VEX_Vcmpps_xmm_xmm_xmmm128_imm8, VEX_Vcmppd_xmm_xmm_xmmm128_imm8),

        Band => bits(VEX_Vandps_xmm_xmm_xmmm128, VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandd_xmm_k1z_xmm_xmmm128b32),
        Bor => bits(VEX_Vorps_xmm_xmm_xmmm128, VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vpord_xmm_k1z_xmm_xmmm128b32),
        Bxor => bits(VEX_Vxorps_xmm_xmm_xmmm128, VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32),
        // As the first operand of an `and`.
        Bnot => bits(VEX_Vandnps_xmm_xmm_xmmm128, VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnd_xmm_k1z_xmm_xmmm128b32),

        Iadd => all([VEX_Vpaddb_xmm_xmm_xmmm128, VEX_Vpaddw_xmm_xmm_xmmm128,
                     VEX_Vpaddd_xmm_xmm_xmmm128, VEX_Vpaddq_xmm_xmm_xmmm128]),
        Isub => all([VEX_Vpsubb_xmm_xmm_xmmm128, VEX_Vpsubw_xmm_xmm_xmmm128,
                     VEX_Vpsubd_xmm_xmm_xmmm128, VEX_Vpsubq_xmm_xmm_xmmm128]),
        Imul => sized(lane, [NONE, both(VEX_Vpmullw_xmm_xmm_xmmm128),
                             both(VEX_Vpmulld_xmm_xmm_xmmm128), evex(EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64)]),
        Smulhi if lane == I16 => both(VEX_Vpmulhw_xmm_xmm_xmmm128),
        Umulhi if lane == I16 => both(VEX_Vpmulhuw_xmm_xmm_xmmm128),
        Iabs => wider_on_evex([VEX_Vpabsb_xmm_xmmm128, VEX_Vpabsw_xmm_xmmm128,
                               VEX_Vpabsd_xmm_xmmm128, EVEX_Vpabsq_xmm_k1z_xmmm128b64]),
        Smin => wider_on_evex([VEX_Vpminsb_xmm_xmm_xmmm128, VEX_Vpminsw_xmm_xmm_xmmm128,
                               VEX_Vpminsd_xmm_xmm_xmmm128, EVEX_Vpminsq_xmm_k1z_xmm_xmmm128b64]),
        Umin => wider_on_evex([VEX_Vpminub_xmm_xmm_xmmm128, VEX_Vpminuw_xmm_xmm_xmmm128,
                               VEX_Vpminud_xmm_xmm_xmmm128, EVEX_Vpminuq_xmm_k1z_xmm_xmmm128b64]),
        Smax => wider_on_evex([VEX_Vpmaxsb_xmm_xmm_xmmm128, VEX_Vpmaxsw_xmm_xmm_xmmm128,
                               VEX_Vpmaxsd_xmm_xmm_xmmm128, EVEX_Vpmaxsq_xmm_k1z_xmm_xmmm128b64]),
        Umax => wider_on_evex([VEX_Vpmaxub_xmm_xmm_xmmm128, VEX_Vpmaxuw_xmm_xmm_xmmm128,
                               VEX_Vpmaxud_xmm_xmm_xmmm128, EVEX_Vpmaxuq_xmm_k1z_xmm_xmmm128b64]),

        Ishl => sized(lane, [NONE, both(VEX_Vpsllw_xmm_xmm_imm8),
                             both(VEX_Vpslld_xmm_xmm_imm8), both(VEX_Vpsllq_xmm_xmm_imm8)]),
        Ushr => sized(lane, [NONE, both(VEX_Vpsrlw_xmm_xmm_imm8),
                             both(VEX_Vpsrld_xmm_xmm_imm8), both(VEX_Vpsrlq_xmm_xmm_imm8)]),
        Sshr => sized(lane, [NONE, both(VEX_Vpsraw_xmm_xmm_imm8),
                             both(VEX_Vpsrad_xmm_xmm_imm8), evex(EVEX_Vpsraq_xmm_k1z_xmmm128b64_imm8)]),

        Bitselect => match lane {
            F32 => pair(VEX_Vblendvps_xmm_xmm_xmmm128_xmm, EVEX_Vblendmps_xmm_k1z_xmm_xmmm128b32),
            F64 => pair(VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, EVEX_Vblendmpd_xmm_k1z_xmm_xmmm128b64),
            _ => sized(lane, [EVEX_Vpblendmb_xmm_k1z_xmm_xmmm128, EVEX_Vpblendmw_xmm_k1z_xmm_xmmm128,
                              EVEX_Vpblendmd_xmm_k1z_xmm_xmmm128b32, EVEX_Vpblendmq_xmm_k1z_xmm_xmmm128b64]
                             .map(|code| pair(VEX_Vpblendvb_xmm_xmm_xmmm128_xmm, code))),
        },
        // From a general register.
        Splat => sized(lane, [EVEX_Vpbroadcastb_xmm_k1z_r32, EVEX_Vpbroadcastw_xmm_k1z_r32,
                              EVEX_Vpbroadcastd_xmm_k1z_r32, EVEX_Vpbroadcastq_xmm_k1z_r64].map(evex)),
        // From memory.
        ScalarToVector => sized(lane, [both(VEX_Vpbroadcastb_xmm_xmmm8), both(VEX_Vpbroadcastw_xmm_xmmm16),
                                       pair(VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32), FROM_WORD]),
        Extractlane => sized(lane, [both(VEX_Vpextrb_r32m8_xmm_imm8), both(VEX_Vpextrw_r32m16_xmm_imm8),
                                    pair(VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm),
                                    pair(VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm)]),
        _ => NONE,
    }
}

/// By a count in a vector register.
pub(super) fn shared_shift(opcode: Opcode, lane: Type) -> Form {
    match (opcode, lane) {
        (Opcode::Ishl, I16) => both(VEX_Vpsllw_xmm_xmm_xmmm128),
        (Opcode::Ushr, I16) => both(VEX_Vpsrlw_xmm_xmm_xmmm128),
        (Opcode::Sshr, I16) => both(VEX_Vpsraw_xmm_xmm_xmmm128),
        _ => NONE,
    }
}

/// `==`, or else a signed `>`.
#[rustfmt::skip]
pub(super) fn compare_to_vector(equal: bool, lane: Type) -> Form {
    let codes = if equal {
        [VEX_Vpcmpeqb_xmm_xmm_xmmm128, VEX_Vpcmpeqw_xmm_xmm_xmmm128,
         VEX_Vpcmpeqd_xmm_xmm_xmmm128, VEX_Vpcmpeqq_xmm_xmm_xmmm128]
    } else {
        [VEX_Vpcmpgtb_xmm_xmm_xmmm128, VEX_Vpcmpgtw_xmm_xmm_xmmm128,
         VEX_Vpcmpgtd_xmm_xmm_xmmm128, VEX_Vpcmpgtq_xmm_xmm_xmmm128]
    };
    sized(lane, codes.map(vex))
}

#[rustfmt::skip]
pub(super) fn compare_to_mask(signed: bool, lane: Type) -> Form {
    let codes = if signed {
        [EVEX_Vpcmpb_kr_k1_xmm_xmmm128_imm8, EVEX_Vpcmpw_kr_k1_xmm_xmmm128_imm8,
         EVEX_Vpcmpd_kr_k1_xmm_xmmm128b32_imm8, EVEX_Vpcmpq_kr_k1_xmm_xmmm128b64_imm8]
    } else {
        [EVEX_Vpcmpub_kr_k1_xmm_xmmm128_imm8, EVEX_Vpcmpuw_kr_k1_xmm_xmmm128_imm8,
         EVEX_Vpcmpud_kr_k1_xmm_xmmm128b32_imm8, EVEX_Vpcmpuq_kr_k1_xmm_xmmm128b64_imm8]
    };
    sized(lane, codes.map(evex))
}

/// Which operands a fused multiply-add multiplies. It writes the first, and only the third can be in memory.
#[derive(Clone, Copy)]
pub(super) enum Factors {
    FirstThird,
    SecondFirst,
    SecondThird,
}

#[rustfmt::skip]
pub(super) fn fused(negate_product: bool, negate_addend: bool, factors: Factors, lane: Type) -> Form {
    let codes = match (negate_product, negate_addend) {
        (false, false) =>
            [VEX_Vfmadd132ps_xmm_xmm_xmmm128, VEX_Vfmadd213ps_xmm_xmm_xmmm128, VEX_Vfmadd231ps_xmm_xmm_xmmm128],
        (false, true) =>
            [VEX_Vfmsub132ps_xmm_xmm_xmmm128, VEX_Vfmsub213ps_xmm_xmm_xmmm128, VEX_Vfmsub231ps_xmm_xmm_xmmm128],
        (true, false) =>
            [VEX_Vfnmadd132ps_xmm_xmm_xmmm128, VEX_Vfnmadd213ps_xmm_xmm_xmmm128, VEX_Vfnmadd231ps_xmm_xmm_xmmm128],
        (true, true) =>
            [VEX_Vfnmsub132ps_xmm_xmm_xmmm128, VEX_Vfnmsub213ps_xmm_xmm_xmmm128, VEX_Vfnmsub231ps_xmm_xmm_xmmm128],
    };
    twins(codes[factors as usize], lane)
}

/// An intrinsic whose last operand has lanes of `from`, and whose result (or else that operand) has lanes of `to`.
#[rustfmt::skip]
pub(super) fn intrinsic(intrinsic: Intrinsic, from: Type, to: Type) -> Form {
    use Intrinsic::*;
    // Of the six pairs of integer sizes, in the order 1-2, 1-4, 1-8, 2-4, 2-8, 4-8.
    let between = |codes: [Code; 6]| {
        let (narrow, wide) = (from.bytes().min(to.bytes()).ilog2(), from.bytes().max(to.bytes()).ilog2());
        codes[([0, 2, 3][narrow as usize] + wide - 1) as usize]
    };
    let by_lane = |short, long| if to == I16 { evex(short) } else { twins(long, to) };
    match intrinsic {
        Min => floats(to, VEX_Vminps_xmm_xmm_xmmm128, VEX_Vminpd_xmm_xmm_xmmm128),
        Max => floats(to, VEX_Vmaxps_xmm_xmm_xmmm128, VEX_Vmaxpd_xmm_xmm_xmmm128),
        MulHalves { signed: true } => both(VEX_Vpmuldq_xmm_xmm_xmmm128),
        MulHalves { signed: false } => both(VEX_Vpmuludq_xmm_xmm_xmmm128),
        ShiftLanes(Shift::Left) => by_lane(EVEX_Vpsllvw_xmm_k1z_xmm_xmmm128, VEX_Vpsllvd_xmm_xmm_xmmm128),
        ShiftLanes(Shift::Logical) => by_lane(EVEX_Vpsrlvw_xmm_k1z_xmm_xmmm128, VEX_Vpsrlvd_xmm_xmm_xmmm128),
        ShiftLanes(Shift::Arithmetic) => sized(to, [NONE, evex(EVEX_Vpsravw_xmm_k1z_xmm_xmmm128),
            both(VEX_Vpsravd_xmm_xmm_xmmm128), evex(EVEX_Vpsravq_xmm_k1z_xmm_xmmm128b64)]),
        LeadingZeros => sized(to, [NONE, NONE,
            evex(EVEX_Vplzcntd_xmm_k1z_xmmm128b32), evex(EVEX_Vplzcntq_xmm_k1z_xmmm128b64)]),

        Widen { signed: true } => both(between([
            VEX_Vpmovsxbw_xmm_xmmm64, VEX_Vpmovsxbd_xmm_xmmm32, VEX_Vpmovsxbq_xmm_xmmm16,
            VEX_Vpmovsxwd_xmm_xmmm64, VEX_Vpmovsxwq_xmm_xmmm32, VEX_Vpmovsxdq_xmm_xmmm64])),
        Widen { signed: false } => both(between([
            VEX_Vpmovzxbw_xmm_xmmm64, VEX_Vpmovzxbd_xmm_xmmm32, VEX_Vpmovzxbq_xmm_xmmm16,
            VEX_Vpmovzxwd_xmm_xmmm64, VEX_Vpmovzxwq_xmm_xmmm32, VEX_Vpmovzxdq_xmm_xmmm64])),
        Narrow => evex(between([
            EVEX_Vpmovwb_xmmm64_k1z_xmm, EVEX_Vpmovdb_xmmm32_k1z_xmm, EVEX_Vpmovqb_xmmm16_k1z_xmm,
            EVEX_Vpmovdw_xmmm64_k1z_xmm, EVEX_Vpmovqw_xmmm32_k1z_xmm, EVEX_Vpmovqd_xmmm64_k1z_xmm])),
        Convert { signed } => convert(from, to, signed),
        FromF16 => both(VEX_Vcvtph2ps_xmm_xmmm64),
        ToF16 => both(VEX_Vcvtps2ph_xmmm64_xmm_imm8),

        Broadcast => sized(to, [both(VEX_Vpbroadcastb_xmm_xmmm8), both(VEX_Vpbroadcastw_xmm_xmmm16),
            both(VEX_Vpbroadcastd_xmm_xmmm32), pair(VEX_Vpbroadcastq_xmm_xmmm64, EVEX_Vpbroadcastq_xmm_k1z_xmmm64)]),
        // From 256 bits.
        UpperHalf => pair(VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextractf32x4_xmmm128_k1z_ymm_imm8),
        ShuffleBytes => both(VEX_Vpshufb_xmm_xmm_xmmm128),

        MaskedLoad => sized(to, [evex(EVEX_Vmovdqu8_xmm_k1z_xmmm128), evex(EVEX_Vmovdqu16_xmm_k1z_xmmm128),
                                 pair(VEX_Vmaskmovps_xmm_xmm_m128, EVEX_Vmovdqu32_xmm_k1z_xmmm128),
                                 pair(VEX_Vmaskmovpd_xmm_xmm_m128, EVEX_Vmovdqu64_xmm_k1z_xmmm128)]),
        MaskedStore => sized(to, [EVEX_Vmovdqu8_xmmm128_k1z_xmm, EVEX_Vmovdqu16_xmmm128_k1z_xmm,
                                  EVEX_Vmovdqu32_xmmm128_k1z_xmm, EVEX_Vmovdqu64_xmmm128_k1z_xmm].map(evex)),
        Stream => both(VEX_Vmovntps_m128_xmm),
        CallLanes | ResizeMask | LowerHalf | Prefetch => NONE,
    }
}

fn convert(from: Type, to: Type, signed: bool) -> Form {
    match (from, to, signed) {
        (F32, F64, _) => both(VEX_Vcvtps2pd_xmm_xmmm64),
        (F64, F32, _) => both(VEX_Vcvtpd2ps_xmm_xmmm128),
        (I32, F32, true) => both(VEX_Vcvtdq2ps_xmm_xmmm128),
        (I32, F64, true) => both(VEX_Vcvtdq2pd_xmm_xmmm64),
        (F32, I32, true) => both(VEX_Vcvttps2dq_xmm_xmmm128),
        (F64, I32, true) => both(VEX_Vcvttpd2dq_xmm_xmmm128),
        (I32, F32, false) => evex(EVEX_Vcvtudq2ps_xmm_k1z_xmmm128b32),
        (I32, F64, false) => evex(EVEX_Vcvtudq2pd_xmm_k1z_xmmm64b32),
        (F32, I32, false) => evex(EVEX_Vcvttps2udq_xmm_k1z_xmmm128b32),
        (F64, I32, false) => evex(EVEX_Vcvttpd2udq_xmm_k1z_xmmm128b64),
        (I64, F32, true) => evex(EVEX_Vcvtqq2ps_xmm_k1z_xmmm128b64),
        (I64, F64, true) => evex(EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64),
        (F32, I64, true) => evex(EVEX_Vcvttps2qq_xmm_k1z_xmmm64b32),
        (F64, I64, true) => evex(EVEX_Vcvttpd2qq_xmm_k1z_xmmm128b64),
        (I64, F32, false) => evex(EVEX_Vcvtuqq2ps_xmm_k1z_xmmm128b64),
        (I64, F64, false) => evex(EVEX_Vcvtuqq2pd_xmm_k1z_xmmm128b64),
        (F32, I64, false) => evex(EVEX_Vcvttps2uqq_xmm_k1z_xmmm64b32),
        (F64, I64, false) => evex(EVEX_Vcvttpd2uqq_xmm_k1z_xmmm128b64),
        _ => NONE,
    }
}
