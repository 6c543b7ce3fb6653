//! A loop nest as Cranelift IR, for a given target and vector width.
#![forbid(unsafe_code)]
