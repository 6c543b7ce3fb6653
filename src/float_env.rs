//! The floating-point environment that kernels run in, whatever the host has set on this thread.

/// While this lives, the thread rounds to nearest, keeps subnormals and traps on nothing.
/// Dropping it gives the host its own settings back.
#[must_use]
pub(crate) struct DefaultFloatEnv {
    host: Option<control::Word>,
    /// The settings belong to one thread.
    thread: std::marker::PhantomData<*const ()>,
}

impl DefaultFloatEnv {
    #[inline]
    pub(crate) fn enter() -> Self {
        let current = control::read();
        let host = (current & control::MODES != control::DEFAULT).then_some(current);
        if host.is_some() {
            control::write(current & !control::MODES | control::DEFAULT);
        }
        Self { host, thread: std::marker::PhantomData }
    }
}

impl Drop for DefaultFloatEnv {
    #[inline]
    fn drop(&mut self) {
        if let Some(host) = self.host {
            control::write(host);
        }
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub(super) type Word = u32;
    /// Flush-to-zero, rounding, the exception masks and denormals-are-zero.
    pub(super) const MODES: Word = 0xFFC0;
    pub(super) const DEFAULT: Word = 0x1F80;

    #[inline]
    pub(super) fn read() -> Word {
        let mut word = 0;
        // SAFETY: this writes four bytes, to `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub(super) fn write(word: Word) {
        // SAFETY: the word holds the modes that Rust assumes, or those that the thread already had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub(super) type Word = u64;
    /// The register holds nothing but modes.
    pub(super) const MODES: Word = !0;
    pub(super) const DEFAULT: Word = 0;

    #[inline]
    pub(super) fn read() -> Word {
        let word;
        // SAFETY: reading the register has no effect.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nomem, nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub(super) fn write(word: Word) {
        // SAFETY: the word holds the modes that Rust assumes, or those that the thread already had.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub(super) type Word = u32;
    pub(super) const MODES: Word = !0;
    pub(super) const DEFAULT: Word = 0;

    pub(super) fn read() -> Word {
        DEFAULT
    }

    pub(super) fn write(_: Word) {}
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn subnormals_survive_and_the_host_keeps_its_modes() {
        const FLUSHING: u32 = control::DEFAULT | 0x8040;
        let halve = || black_box(black_box(f32::MIN_POSITIVE) / black_box(2.0)).to_bits();
        let original = control::read();
        control::write(FLUSHING);
        let inside = {
            let _default = DefaultFloatEnv::enter();
            halve()
        };
        let (modes, outside) = (control::read() & control::MODES, halve());
        control::write(original);
        assert_eq!((inside, outside, modes), (0x40_0000, 0, FLUSHING));
    }
}
