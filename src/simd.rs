//! Help for loops that the compiler turns into SIMD.

/// Defines functions that pick the widest instructions of the CPU they run on.
///
/// Each function is compiled for AVX-512, for AVX2 and for the baseline. A helper gets the wider
/// instructions only if it is inlined, so mark helpers `#[inline(always)]`.
macro_rules! kernel {
    ($($function:item)*) => {$(
        #[multiversion::multiversion(targets(
            "x86_64+avx512vbmi+avx512vl+avx512dq",
            "x86_64+avx2+fma"
        ))]
        $function
    )*};
}
pub(crate) use kernel;

/// Rounds a value from 0 to 65535. Unlike a cast, this becomes one SIMD instruction.
#[inline(always)]
pub(crate) fn whole(value: f32) -> u16 {
    // From 2^23 on, an `f32` has no bits left for a fraction. So the addition rounds, and leaves
    // the whole number in the low bits.
    const TWO_TO_THE_23: f32 = 8_388_608.0;
    (value + TWO_TO_THE_23).to_bits() as u16
}
