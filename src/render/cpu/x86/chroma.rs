//! The loop that takes video with subsampled chroma, at its own size, to BGRA or RGBA.
//!
//! That job is bound by memory. So it doubles chroma in registers, and stores whole cache lines.

/// Defines the loop in a module that has the names which [`x86`](super) lists.
macro_rules! define_chroma_doubling {
    ($feature:literal) => {
        /// Doubles U and V, applies a matrix, and stores pixels of four bytes. It does the whole
        /// row or nothing.
        #[target_feature(enable = $feature)]
        pub fn double_to_packed(
            luma: &[u8],
            mut chroma: [DoubledRow<'_>; 2],
            matrix: [MatrixRow; 4],
            cache: CacheUse,
            out: &mut [u8],
        ) -> usize {
            let Some((matrix, swaps_chroma)) = as_yuv_to_bgra(matrix) else {
                return 0;
            };
            if swaps_chroma {
                chroma.swap(0, 1);
            }
            let out = out.as_chunks_mut::<4>().0;
            let [u, v] = &chroma;
            let columns = u.columns;
            let is_whole_pairs = out.len() >= LANES && out.len().is_multiple_of(2);
            if !is_whole_pairs || columns != v.columns || !columns.cover(out.len()) {
                return 0;
            }

            // A window reaches past its taps, and in the last rows past the picture's end.
            let last_x = out.len() - LANES;
            let last_window = columns.window_start(last_x);
            let is_short = |row: &ByteRow<'_>| row.bytes.len() < last_window + 2 * LANES;
            if u.rows.iter().any(is_short) || v.rows.iter().any(is_short) {
                return 0;
            }

            // Whole vectors are stored from the first cache line on, if a pair of pixels begins it.
            let pixels_to_line = out.as_ptr().align_offset(CACHE_LINE_BYTES);
            let can_align = pixels_to_line < LANES && pixels_to_line.is_multiple_of(2);
            let head = if can_align { pixels_to_line } else { 0 };

            let luma = &luma[..out.len()];
            let convert = |x: usize, cache: CacheUse, out: &mut [[u8; 4]]| {
                let luma = &luma[x..][..out.len()];
                // SAFETY: these pixels are within the row, whose last window has been checked.
                unsafe {
                    match columns.doubling.step {
                        1 => double_run_to_packed::<1>(x, luma, &chroma, &matrix, cache, out),
                        _ => double_run_to_packed::<2>(x, luma, &chroma, &matrix, cache, out),
                    }
                }
            };

            let mut x = head;
            while x <= last_x {
                let vectors_left = (out.len() - x) / LANES;
                let count = columns.vectors_inside(x, LANES).clamp(1, vectors_left);
                convert(x, cache, &mut out[x..][..count * LANES]);
                x += count * LANES;
            }

            // The pixels before and after those come from vectors that overlap them.
            for (start, part) in [(0, 0..head), (last_x, x..out.len())] {
                if !part.is_empty() {
                    let mut pixels = [[0; 4]; LANES];
                    convert(start, CacheUse::Keep, &mut pixels);
                    out[part.clone()].copy_from_slice(&pixels[part.start - start..][..part.len()]);
                }
            }
            out.len()
        }

        /// Makes whole vectors of pixels from an even `x` on, where `luma` and `out` begin. If
        /// there are several, all their taps are inside the picture.
        ///
        /// # Safety
        ///
        /// Each row of chroma must hold the window of the last vector.
        #[target_feature(enable = $feature)]
        unsafe fn double_run_to_packed<const STEP: usize>(
            x: usize,
            luma: &[u8],
            [u, v]: &[DoubledRow<'_>; 2],
            matrix: &[MatrixRow; 4],
            cache: CacheUse,
            out: &mut [[u8; 4]],
        ) {
            let matrix = simplify_yuv_to_bgra(*matrix);
            let columns = u.columns;
            let offsets: Vector = match columns.doubling.odd_shift {
                0 => cast(const { doubling_taps::<{ 2 * LANES }>(STEP, 0) }),
                _ => cast(const { doubling_taps::<{ 2 * LANES }>(STEP, 1) }),
            };
            // At the picture's sides, taps are moved onto its first or last sample.
            let Overhang { before, last } = columns.overhang(x);
            let offsets = subtract_8_to_zero(offsets, splat_8(before as i8));
            let offsets = least_8(offsets, splat_8(last as i8));

            let [u_rows, v_rows] = [u.rows, v.rows];
            let mut start = columns.window_start(x);
            let out = out.as_flattened_mut().as_chunks_mut().0;
            for (out, luma) in out.iter_mut().zip(luma.as_chunks::<LANES>().0) {
                prefetch_after(luma);
                // SAFETY: no window starts after the last, which the caller vouches for.
                let samples = unsafe {
                    [
                        shift_up_16::<{ SAMPLE_BITS as _ }>(widen_bytes(*luma)),
                        double_window::<STEP>(&u_rows, start, offsets),
                        double_window::<STEP>(&v_rows, start, offsets),
                    ]
                };
                store_pixels(out, convert_pixels(samples, matrix), cache);
                start += LANES / 2 * STEP;
            }
        }
    };
}
pub(super) use define_chroma_doubling;
