//! Help for loops that the compiler turns into SIMD.

/// Defines functions that pick the widest instructions of the CPU they run on.
macro_rules! kernel {
    ($($function:item)*) => {$(
        #[multiversion::multiversion(targets("x86_64+avx512vbmi+avx512vl+avx512dq", "x86_64+avx2+fma"))]
        $function
    )*};
}
pub(crate) use kernel;

/// Rounds a value from 0 to 65535. Unlike a cast, this becomes one SIMD instruction.
#[inline(always)]
pub(crate) fn whole(value: f32) -> u16 {
    (value + 8_388_608.0).to_bits() as u16
}
