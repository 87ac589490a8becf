//! The kernels that are the same at every width.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
use std::ops::Range;

/// The `count` vectors at the start of a row.
#[inline(always)]
pub(super) fn vectors<T, const N: usize>(row: &[T], count: usize) -> &[[T; N]] {
    &row.as_chunks().0[..count]
}

/// The whole vectors of a row, and one more at its end that overlaps them if something is left.
#[inline(always)]
pub(super) fn whole_vectors(length: usize, lanes: usize) -> [Range<usize>; 2] {
    let whole = length / lanes * lanes;
    [
        0..whole,
        if whole > 0 && whole < length {
            length - lanes..length
        } else {
            0..0
        },
    ]
}

/// Where the two taps of each output of a doubling are, in bytes from the first.
pub(super) const fn doubling_taps<const N: usize>(step: usize, later: usize) -> [u8; N] {
    let (mut places, mut n) = ([0; N], 0);
    while n < N {
        places[n] = ((n / 4 + n / 2 % 2 * later + n % 2) * step) as u8;
        n += 1;
    }
    places
}

/// Rows follow each other in memory, but the CPU's own prefetching stops at each page.
#[target_feature(enable = "sse")]
pub(super) fn fetch_ahead<T>(place: &T) {
    _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(place).cast::<i8>().wrapping_add(6144));
}

/// Defines them in a module that has a `Vector` of `LANES` samples, and the operations on it.
macro_rules! define {
    ($feature:literal) => {
        use super::kernels::{doubling_taps, fetch_ahead, vectors, whole_vectors};
        use super::{Doubling, First, OPAQUE};

        #[target_feature(enable = $feature)]
        pub fn mix_bytes<const N: usize>(
            rows: [(&[u8], u16); N],
            keep: bool,
            out: &mut [u16],
        ) -> usize {
            let out = out.as_chunks_mut::<LANES>().0;
            let rows = rows.map(|(row, weight)| (vectors::<_, LANES>(row, out.len()), weight));
            for (x, out) in out.iter_mut().enumerate() {
                if x % (64 / LANES) == 0 {
                    rows.iter().for_each(|(row, _)| fetch_ahead(&row[x]));
                }
                let mut sum = if keep { cast(*out) } else { splat(0) };
                for (row, weight) in &rows {
                    sum = add(
                        sum,
                        high(shift_up::<8>(widen(row[x])), splat(*weight as i16)),
                    );
                }
                *out = cast(sum);
            }
            LANES * out.len()
        }

        #[target_feature(enable = $feature)]
        pub fn halve_bytes(rows: [(&[u8], [i8; 4]); 4], out: &mut [u16]) -> usize {
            let weights = rows.map(|(_, weights)| cast::<_, [i16; 2]>(weights));
            for part in whole_vectors(out.len(), LANES) {
                let out = out[part.clone()].as_chunks_mut::<LANES>().0;
                let pairs = |start: usize| {
                    rows.map(|(row, _)| vectors::<_, { 2 * LANES }>(&row[start..], out.len()))
                };
                let (near, far) = (pairs(2 * part.start), pairs(2 * part.start + 2));
                for (x, out) in out.iter_mut().enumerate() {
                    // The other two were read for the row before.
                    fetch_ahead(&near[2][x]);
                    fetch_ahead(&near[3][x]);
                    let mut sum = splat(0);
                    for n in 0..4 {
                        sum = subtract(
                            sum,
                            multiply_byte_pairs(cast(near[n][x]), splat(weights[n][0])),
                        );
                        sum = subtract(
                            sum,
                            multiply_byte_pairs(cast(far[n][x]), splat(weights[n][1])),
                        );
                    }
                    *out = cast(sum);
                }
            }
            if out.len() < LANES { 0 } else { out.len() }
        }

        #[target_feature(enable = $feature)]
        pub fn double_bytes(rows: [(&[u8], [i8; 4]); 2], how: Doubling, out: &mut [u16]) -> usize {
            match how {
                Doubling { step: 1, later: 0 } => double_by::<1, 0>(rows, out),
                Doubling { step: 1, later: 1 } => double_by::<1, 1>(rows, out),
                Doubling { step: 2, later: 0 } => double_by::<2, 0>(rows, out),
                Doubling { step: 2, later: 1 } => double_by::<2, 1>(rows, out),
                _ => 0,
            }
        }

        #[target_feature(enable = $feature)]
        fn double_by<const STEP: usize, const LATER: usize>(
            rows: [(&[u8], [i8; 4]); 2],
            out: &mut [u16],
        ) -> usize {
            // A vector's window reaches past its taps, so it may have to stop short of the picture's end.
            let Some(spare) = rows[0].0.len().min(rows[1].0.len()).checked_sub(2 * LANES) else {
                return 0;
            };
            let length = (out.len() & !1).min(spare / STEP * 2 + LANES);
            let places: Vector = cast(const { doubling_taps::<{ 2 * LANES }>(STEP, LATER) });
            let weights = [splat_wide(cast(rows[0].1)), splat_wide(cast(rows[1].1))];
            for part in whole_vectors(length, LANES) {
                for (n, out) in out[part.clone()]
                    .as_chunks_mut::<LANES>()
                    .0
                    .iter_mut()
                    .enumerate()
                {
                    let start = (part.start / 2 + n * LANES / 2) * STEP;
                    let [upper, lower] =
                    // SAFETY: no vector starts after `length - LANES`, so no window does after `spare`.
                        unsafe { [0, 1].map(|n| &*rows[n].0.as_ptr().add(start).cast()) };
                    fetch_ahead(lower);
                    let upper = multiply_byte_pairs(gather::<STEP>(upper, places), weights[0]);
                    let lower = multiply_byte_pairs(gather::<STEP>(lower, places), weights[1]);
                    *out = cast(subtract(subtract(splat(0), upper), lower));
                }
            }
            if length < LANES { 0 } else { length }
        }

        #[target_feature(enable = $feature)]
        pub fn halve(line: &[u16], weights: [u16; 4], out: &mut [u16]) -> usize {
            let out = out.as_chunks_mut::<LANES>().0;
            let pair =
                |first: usize| splat_wide(cast([weights[first] >> 2, weights[first + 1] >> 2]));
            let (near, far) = (pair(0), pair(2));
            let [lefts, rights] =
                [line, &line[2..]].map(|line| vectors::<_, { 2 * LANES }>(line, out.len()));
            for ((out, left), right) in out.iter_mut().zip(lefts).zip(rights) {
                let (left, right): ([Vector; 2], [Vector; 2]) = (cast(*left), cast(*right));
                let sums = |n: usize| {
                    shift_down_wide::<14>(add_wide(
                        multiply_pairs(left[n], near),
                        multiply_pairs(right[n], far),
                    ))
                };
                *out = cast(in_order(pack_words(sums(0), sums(1))));
            }
            LANES * out.len()
        }

        #[target_feature(enable = $feature)]
        pub fn double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]) -> usize {
            let out = out.as_chunks_mut::<LANES>().0;
            let lines = lines
                .map(|line| [line, &line[1..]].map(|line| vectors::<_, LANES>(line, out.len())));
            for (x, out) in out.iter_mut().enumerate() {
                let between = |n: usize| {
                    let (here, next) = (cast(lines[n][0][x]), cast(lines[n][1][x]));
                    add(
                        here,
                        high_rounded(subtract(next, here), splat(fractions[n])),
                    )
                };
                *out = cast(interleave(between(0), between(1)));
            }
            LANES * out.len()
        }

        /// Multiplying by 256/32768 divides by 128 and rounds.
        #[target_feature(enable = $feature)]
        fn rounded(samples: [u16; LANES]) -> Vector {
            high_rounded(cast(samples), splat(256))
        }

        /// Pixels of four bytes, from a vector for each byte.
        #[target_feature(enable = $feature)]
        fn quads([a, b, c, d]: [Vector; 4]) -> [Vector; 2] {
            let (even, odd) = (pack_bytes(a, c), pack_bytes(b, d));
            interleave(low_bytes(even, odd), high_bytes(even, odd))
        }

        #[target_feature(enable = $feature)]
        pub fn store_bytes(row: &[u16], out: &mut [u8]) -> usize {
            for part in whole_vectors(out.len(), 2 * LANES) {
                let pairs = row[part.clone()].as_chunks().0.as_chunks().0;
                for (out, [left, right]) in out[part]
                    .as_chunks_mut::<{ 2 * LANES }>()
                    .0
                    .iter_mut()
                    .zip(pairs)
                {
                    fetch_ahead(out);
                    *out = cast(in_order(pack_bytes(rounded(*left), rounded(*right))));
                }
            }
            if out.len() < 2 * LANES { 0 } else { out.len() }
        }

        #[target_feature(enable = $feature)]
        pub fn store_quads(rows: [&[u16]; 4], out: &mut [u8]) -> usize {
            let out = out.as_chunks_mut::<{ 4 * LANES }>().0;
            let [a, b, c, d] = rows.map(|row| vectors::<_, LANES>(row, out.len()));
            for (x, out) in out.iter_mut().enumerate() {
                store_far(
                    out,
                    quads([rounded(a[x]), rounded(b[x]), rounded(c[x]), rounded(d[x])]),
                    false,
                );
            }
            LANES * out.len()
        }

        /// One row of a matrix. The constant takes in the half step that rounds.
        #[target_feature(enable = $feature)]
        fn weighed([first, second, third]: [Vector; 3], [a, b, c, constant]: [i16; 4]) -> Vector {
            let near = add(high_signed(first, splat(a)), high_signed(second, splat(b)));
            shift_down::<3>(add(
                near,
                add(high_signed(third, splat(c)), splat(constant + 4)),
            ))
        }

        /// From `YUV` to RGB, most of the matrix is zeros and repeats, which the compiler drops once it is told.
        #[target_feature(enable = $feature)]
        fn weigh_row<const YUV: bool, T: bytemuck::Pod>(
            first: &[T],
            [second, third]: [&[u16]; 2],
            rows: [[i16; 4]; 4],
            large: bool,
            out: &mut [[u8; 4 * LANES]],
        ) {
            let [[y, u0, _, k0], [_, u1, v1, k1], [_, _, v2, k2], _] = rows;
            let [a, b, c, d] = if YUV {
                [[y, u0, 0, k0], [y, u1, v1, k1], [y, 0, v2, k2], OPAQUE]
            } else {
                rows
            };
            let rest = second
                .as_chunks::<LANES>()
                .0
                .iter()
                .zip(third.as_chunks::<LANES>().0);
            for ((out, first), (second, third)) in
                out.iter_mut().zip(first.as_chunks::<LANES>().0).zip(rest)
            {
                let samples = if size_of::<T>() == 1 {
                    fetch_ahead(first);
                    shift_up::<7>(widen(cast(*first)))
                } else {
                    cast(*first)
                };
                let all = [samples, cast(*second), cast(*third)];
                store_far(
                    out,
                    quads([
                        weighed(all, a),
                        weighed(all, b),
                        weighed(all, c),
                        weighed(all, d),
                    ]),
                    large,
                );
            }
            if large {
                _mm_sfence();
            }
        }

        #[target_feature(enable = $feature)]
        pub fn weigh_quads(
            first: First<'_>,
            rest: [&[u16]; 2],
            rows: [[i16; 4]; 4],
            large: bool,
            out: &mut [u8],
        ) -> usize {
            let out = out.as_chunks_mut().0;
            let is_yuv = |[a, b, c, d]: [[i16; 4]; 4]| {
                [b[0], c[0], a[2], c[1]] == [a[0], a[0], 0, 0] && d == OPAQUE
            };
            let swapped = rows.map(|[a, b, c, constant]| [a, c, b, constant]);
            let (rest, rows) = if is_yuv(swapped) {
                ([rest[1], rest[0]], swapped)
            } else {
                (rest, rows)
            };
            match (first, is_yuv(rows)) {
                (First::Bytes(first), true) => weigh_row::<true, _>(first, rest, rows, large, out),
                (First::Bytes(first), false) => {
                    weigh_row::<false, _>(first, rest, rows, large, out)
                }
                (First::Samples(first), true) => {
                    weigh_row::<true, _>(first, rest, rows, large, out)
                }
                (First::Samples(first), false) => {
                    weigh_row::<false, _>(first, rest, rows, large, out)
                }
            }
            LANES * out.len()
        }
    };
}
pub(super) use define;
