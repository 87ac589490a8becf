//! The loops that the compiler does not vectorise well, by hand for AVX2 and AVX-512.
//!
//! Each does the whole vectors at the start of a row and returns how many outputs that was, or 0 on
//! another CPU. Its caller does the rest, and says what the arguments mean.
//!
//! Most are written once, as macros in `resample`, `store` and `chroma`. The modules `avx2` and
//! `avx512` each expand those with their own `Vector` of `LANES` 16-bit numbers, and with these
//! names for their instructions:
//!
//! | Name | For each lane |
//! | --- | --- |
//! | `splat_8`, `splat_16`, `splat_32` | The same number |
//! | `add_16`, `add_32`, `subtract_16` | The sum or difference, wrapping |
//! | `subtract_8_to_zero`, `least_8` | The difference or the lesser of two unsigned bytes |
//! | `shift_up_16`, `shift_down_signed_16`, `shift_down_32` | The shifted number |
//! | `multiply_high`, `multiply_high_signed` | The upper 16 bits of the product |
//! | `multiply_rounded` | The signed product over 2^15, rounded |
//! | `multiply_add_pairs` | The 32-bit sum of two neighbouring 16-bit products |
//! | `multiply_add_byte_pairs` | The 16-bit sum of two unsigned bytes times two signed ones |
//! | `pack_to_8`, `pack_to_16` | The numbers of two vectors, clamped to half their width |
//!
//! Packing treats every 128 bits as a vector of their own, so its results have to be put back in
//! order.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod chroma;
#[cfg(target_arch = "x86_64")]
mod memory;
#[cfg(target_arch = "x86_64")]
mod resample;
#[cfg(target_arch = "x86_64")]
mod store;

use super::fixed::MatrixRow;
use super::kernels::{CacheUse, FirstRow, Output, WeightedRow};
use super::plan::WeightGroup;
use super::single_pass::{ByteRow, DoubledRow, Doubling};

/// Which hand-written loops are used, from the narrowest vectors to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::render) enum InstructionSet {
    /// None of them.
    Portable,
    Avx2,
    /// With VBMI. That leaves out the first CPUs that had AVX-512, whose clocks it slows.
    Avx512,
}

#[cfg(test)]
thread_local! {
    /// Lets a test run the narrower loops on a CPU that has wider ones.
    pub(super) static MAX_INSTRUCTION_SET: std::cell::Cell<InstructionSet> =
        const { std::cell::Cell::new(InstructionSet::Avx512) };
}

impl InstructionSet {
    /// The widest that this CPU has. The standard library caches the answer, so this is cheap.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        let [has_avx2, has_avx512] = [
            is_x86_feature_detected!("avx2"),
            is_x86_feature_detected!("avx512vbmi"),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let [has_avx2, has_avx512] = [false; 2];

        let widest = if has_avx2 && has_avx512 {
            Self::Avx512
        } else if has_avx2 {
            Self::Avx2
        } else {
            Self::Portable
        };
        #[cfg(test)]
        let widest = widest.min(MAX_INSTRUCTION_SET.get());
        widest
    }
}

/// Lets `write` bypass the cache, and then waits until what it wrote has reached memory.
///
/// Such writes are not ordered with other accesses, so `write` must not touch a byte twice. Waiting
/// after each row would leave the memory idle while the next is begun.
pub(super) fn write_past_cache(write: impl FnOnce(CacheUse)) {
    write(CacheUse::Bypass);
    // SAFETY: every x86-64 CPU has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Defines functions that call the one of the same name in `avx512` or `avx2`, or else return 0.
macro_rules! dispatch {
    ($(
        fn $name:ident $(<const $constant:ident: usize>)? ($($argument:ident: $type:ty),* $(,)?);
    )*) => {$(
        // On other architectures, no arm uses the arguments.
        #[allow(unused_variables)]
        #[inline]
        pub(super) fn $name $(<const $constant: usize>)? ($($argument: $type),*) -> usize {
            match InstructionSet::detect() {
                // SAFETY: `detect` found that the CPU has AVX-512 with VBMI, and AVX2.
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx512 => unsafe { avx512::$name($($argument),*) },
                // SAFETY: `detect` found that the CPU has AVX2.
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx2 => unsafe { avx2::$name($($argument),*) },
                _ => 0,
            }
        }
    )*};
}

dispatch! {
    fn mix_bytes<const ROWS: usize>(rows: [WeightedRow<'_>; ROWS], output: Output, out: &mut [u16]);
    fn halve_bytes(rows: [ByteRow<'_>; 4], out: &mut [u16]);
    fn double_bytes(rows: [ByteRow<'_>; 2], doubling: Doubling, out: &mut [u16]);
    fn halve(line: &[u16], weights: [u16; 4], out: &mut [u16]);
    fn double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]);
    fn filter(line: &[u16], starts: &[u32], groups: &[WeightGroup], out: &mut [u16]);
    fn store_bytes(row: &[u16], out: &mut [u8]);
    fn store_packed(rows: [&[u16]; 4], out: &mut [u8]);
    fn double_to_packed(
        luma: &[u8],
        chroma: [DoubledRow<'_>; 2],
        matrix: [MatrixRow; 4],
        cache: CacheUse,
        out: &mut [u8],
    );
    fn convert_to_packed(
        first: FirstRow<'_>,
        others: [&[u16]; 2],
        matrix: [MatrixRow; 4],
        cache: CacheUse,
        out: &mut [u8],
    );
}
