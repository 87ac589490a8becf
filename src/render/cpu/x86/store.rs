//! The loops that write the canvas's bytes, and are the same at every width of vector.

use crate::render::cpu::fixed::MatrixRow;

/// Whether a matrix takes Y, U and V to the bytes blue, green, red and full alpha.
///
/// Luma then has one weight in all three, blue does not use V, and red does not use U.
#[inline(always)]
fn is_yuv_to_bgra([blue, green, red, alpha]: [MatrixRow; 4]) -> bool {
    let luma = blue.weights[0];
    let shares_luma = green.weights[0] == luma && red.weights[0] == luma;
    shares_luma && blue.weights[2] == 0 && red.weights[1] == 0 && alpha == MatrixRow::OPAQUE
}

/// A matrix in that shape if it can have it, and whether U and V have to be swapped for that.
///
/// With them swapped, a matrix to RGBA has the shape of one to BGRA.
#[inline(always)]
pub(super) fn as_yuv_to_bgra(mut matrix: [MatrixRow; 4]) -> Option<([MatrixRow; 4], bool)> {
    if is_yuv_to_bgra(matrix) {
        return Some((matrix, false));
    }
    for row in &mut matrix {
        row.weights.swap(1, 2);
    }
    is_yuv_to_bgra(matrix).then_some((matrix, true))
}

/// Such a matrix again, with its zeros and repeats spelt out.
///
/// The compiler can then drop them, which leaves five multiplications of the twelve.
#[inline(always)]
pub(super) fn simplify_yuv_to_bgra(matrix: [MatrixRow; 4]) -> [MatrixRow; 4] {
    let [mut blue, mut green, mut red, _] = matrix;
    let luma = blue.weights[0];
    blue.weights[2] = 0;
    green.weights[0] = luma;
    red.weights[0] = luma;
    red.weights[1] = 0;
    [blue, green, red, MatrixRow::OPAQUE]
}

/// Defines the loops in a module that has the names which [`x86`](super) lists.
macro_rules! define_storing {
    ($feature:literal) => {
        /// Takes samples to 8-bit values, each still in 16 bits.
        #[target_feature(enable = $feature)]
        fn round_samples(samples: [u16; LANES]) -> Vector {
            // Multiplying by 256/32768 divides by 128 and rounds, in one instruction.
            multiply_rounded(cast(samples), splat_16(1 << (15 - SAMPLE_BITS)))
        }

        /// Pixels of four bytes, from a vector of values for each byte.
        #[target_feature(enable = $feature)]
        fn pack_pixels([first, second, third, fourth]: [Vector; 4]) -> [Vector; 2] {
            // Clamp to bytes. Every 128 bits get eight values of one vector, then eight of another.
            interleave_pixels(pack_to_8(first, third), pack_to_8(second, fourth))
        }

        /// Rounds a row of samples to bytes.
        #[target_feature(enable = $feature)]
        pub fn store_bytes(row: &[u16], out: &mut [u8]) -> usize {
            for range in covering_ranges(out.len(), 2 * LANES) {
                // Two vectors of samples make one of bytes.
                let pairs = row[range.clone()].as_chunks().0.as_chunks().0;
                let out = out[range].as_chunks_mut::<{ 2 * LANES }>().0;
                for (out, [left, right]) in out.iter_mut().zip(pairs) {
                    prefetch_after(out);
                    let bytes = pack_to_8(round_samples(*left), round_samples(*right));
                    *out = cast(order_packed(bytes));
                }
            }
            if out.len() < 2 * LANES { 0 } else { out.len() }
        }

        /// Rounds four rows of samples, and interleaves them into pixels.
        #[target_feature(enable = $feature)]
        pub fn store_packed(rows: [&[u16]; 4], out: &mut [u8]) -> usize {
            let out = out.as_chunks_mut::<{ 4 * LANES }>().0;
            let rows = rows.map(|row| vectors::<_, LANES>(row, out.len()));
            for (x, out) in out.iter_mut().enumerate() {
                let values = [
                    round_samples(rows[0][x]),
                    round_samples(rows[1][x]),
                    round_samples(rows[2][x]),
                    round_samples(rows[3][x]),
                ];
                store_pixels(out, pack_pixels(values), CacheUse::Keep);
            }
            LANES * out.len()
        }

        /// Applies one row of a matrix, and rounds to 8-bit values. Packing will clamp them.
        #[target_feature(enable = $feature)]
        fn apply_matrix_row(samples: [Vector; 3], row: MatrixRow) -> Vector {
            let first = multiply_high_signed(samples[0], splat_16(row.weights[0]));
            let second = multiply_high_signed(samples[1], splat_16(row.weights[1]));
            let third = multiply_high_signed(samples[2], splat_16(row.weights[2]));
            // The constant takes in the half step that makes the shift round.
            let constant = splat_16(row.constant + RESULT_STEP / 2);
            let sum = add_16(add_16(first, second), add_16(third, constant));
            shift_down_signed_16::<{ RESULT_BITS as _ }>(sum)
        }

        /// Pixels of four bytes, from three components and a matrix with a row for each byte.
        #[target_feature(enable = $feature)]
        #[inline]
        fn convert_pixels(samples: [Vector; 3], matrix: [MatrixRow; 4]) -> [Vector; 2] {
            pack_pixels([
                apply_matrix_row(samples, matrix[0]),
                apply_matrix_row(samples, matrix[1]),
                apply_matrix_row(samples, matrix[2]),
                apply_matrix_row(samples, matrix[3]),
            ])
        }

        /// The loop of [`convert_to_packed`]. `T` is `u8` for bytes, or `u16` for samples.
        #[target_feature(enable = $feature)]
        fn convert_row<const IS_YUV_TO_BGRA: bool, T: bytemuck::Pod>(
            first: &[T],
            [second, third]: [&[u16]; 2],
            matrix: [MatrixRow; 4],
            cache: CacheUse,
            out: &mut [[u8; 4 * LANES]],
        ) {
            let matrix = if IS_YUV_TO_BGRA {
                simplify_yuv_to_bgra(matrix)
            } else {
                matrix
            };
            let first = first.as_chunks::<LANES>().0;
            let second = second.as_chunks::<LANES>().0;
            let third = third.as_chunks::<LANES>().0;

            let others = second.iter().zip(third);
            for ((out, first), (second, third)) in out.iter_mut().zip(first).zip(others) {
                let first = if size_of::<T>() == 1 {
                    // Bytes come straight from the frame, and have to be made samples.
                    prefetch_after(first);
                    shift_up_16::<{ SAMPLE_BITS as _ }>(widen_bytes(cast(*first)))
                } else {
                    cast(*first)
                };
                let samples = [first, cast(*second), cast(*third)];
                store_pixels(out, convert_pixels(samples, matrix), cache);
            }
        }

        /// Applies a matrix to three rows, and stores pixels of four bytes.
        #[target_feature(enable = $feature)]
        pub fn convert_to_packed(
            first: FirstRow<'_>,
            mut others: [&[u16]; 2],
            matrix: [MatrixRow; 4],
            cache: CacheUse,
            out: &mut [u8],
        ) -> usize {
            let reshaped = as_yuv_to_bgra(matrix);
            let (matrix, swaps_chroma) = reshaped.unwrap_or((matrix, false));
            if swaps_chroma {
                others.swap(0, 1);
            }

            let out = out.as_chunks_mut().0;
            match (first, reshaped.is_some()) {
                (FirstRow::Bytes(first), true) => {
                    convert_row::<true, u8>(first, others, matrix, cache, out);
                }
                (FirstRow::Bytes(first), false) => {
                    convert_row::<false, u8>(first, others, matrix, cache, out);
                }
                (FirstRow::Samples(first), true) => {
                    convert_row::<true, u16>(first, others, matrix, cache, out);
                }
                (FirstRow::Samples(first), false) => {
                    convert_row::<false, u16>(first, others, matrix, cache, out);
                }
            }
            LANES * out.len()
        }
    };
}
pub(super) use define_storing;
