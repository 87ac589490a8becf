//! The loops that the compiler does not vectorise well, by hand for AVX2 and AVX-512.
//!
//! Each does the whole vectors at the start of a row and returns how many outputs that was, or 0 on another CPU. Its
//! caller does the rest, and says what the arguments mean.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod kernels;

use super::exact::Doubling;
use super::kernels::First;
#[cfg(target_arch = "x86_64")]
use super::kernels::OPAQUE;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Portable,
    Avx2,
    /// With VBMI, which leaves out the first CPUs that had it, whose clocks it slows.
    Avx512,
}

#[cfg(test)]
thread_local!(pub(super) static HIGHEST: std::cell::Cell<Level> = const { std::cell::Cell::new(Level::Avx512) });

/// The widest instructions that this CPU has.
pub(super) fn level() -> Level {
    #[cfg(target_arch = "x86_64")]
    let has = [
        is_x86_feature_detected!("avx2"),
        is_x86_feature_detected!("avx512vbmi"),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let has = [false; 2];
    let level = match has {
        [true, true] => Level::Avx512,
        [true, false] => Level::Avx2,
        _ => Level::Portable,
    };
    #[cfg(test)]
    let level = level.min(HIGHEST.get());
    level
}

macro_rules! where_supported {
    ($($name:ident $([$($generics:tt)*])? ($($argument:ident: $kind:ty),*);)*) => {$(
        #[allow(unused_variables)]
        #[inline]
        pub(super) fn $name $(<$($generics)*>)? ($($argument: $kind),*) -> usize {
            match level() {
                // SAFETY: the CPU has the function's feature.
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => unsafe { avx512::$name($($argument),*) },
                // SAFETY: likewise.
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => unsafe { avx2::$name($($argument),*) },
                _ => 0,
            }
        }
    )*};
}

where_supported! {
    mix_bytes[const N: usize](rows: [(&[u8], u16); N], add: bool, out: &mut [u16]);
    halve_bytes(rows: [(&[u8], [i8; 4]); 4], out: &mut [u16]);
    double_bytes(rows: [(&[u8], [i8; 4]); 2], how: Doubling, out: &mut [u16]);
    halve(line: &[u16], weights: [u16; 4], out: &mut [u16]);
    double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]);
    filter(line: &[u16], starts: &[u32], groups: &[[i16; 4]], out: &mut [u16]);
    store_bytes(row: &[u16], out: &mut [u8]);
    store_quads(rows: [&[u16]; 4], out: &mut [u8]);
    weigh_quads(first: First<'_>, rest: [&[u16]; 2], rows: [[i16; 4]; 4], large: bool, out: &mut [u8]);
}
