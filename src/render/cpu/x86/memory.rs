//! Cutting rows into vectors, and fetching them early.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
use std::ops::Range;

pub(super) const CACHE_LINE_BYTES: usize = 64;

/// How far ahead memory is asked for: a page and a half.
const PREFETCH_BYTES: usize = 6144;

/// The `count` vectors at the start of a row.
///
/// A loop over `count` vectors can index these without a bounds check.
#[inline(always)]
pub(super) fn vectors<T, const LENGTH: usize>(row: &[T], count: usize) -> &[[T; LENGTH]] {
    &row.as_chunks().0[..count]
}

/// Two ranges of whole vectors that cover a row, if it is at least one vector long.
///
/// The first has as many as fit. If something is left, the second is one more vector, which ends
/// with the row. Working out a few outputs twice is cheaper than doing the rest one by one.
#[inline(always)]
pub(super) fn covering_ranges(length: usize, lanes: usize) -> [Range<usize>; 2] {
    let whole = length / lanes * lanes;
    let overlapping = if whole > 0 && whole < length {
        length - lanes..length
    } else {
        0..0
    };
    [0..whole, overlapping]
}

/// Asks for the memory some way after `place`. It does no harm if there is none.
///
/// Rows follow each other in memory, but the CPU's own prefetching stops at each page.
#[target_feature(enable = "sse")]
pub(super) fn prefetch_after<T>(place: &T) {
    let address = std::ptr::from_ref(place).cast::<i8>();
    _mm_prefetch::<_MM_HINT_T1>(address.wrapping_add(PREFETCH_BYTES));
}
