//! The resampling loops that are the same at every width of vector.

/// How many outputs the general filters make at a time.
pub(super) const FILTER_OUTPUTS: usize = 8;

/// Where the two taps of each output of a doubling are, in bytes from the first output's first.
pub(super) const fn doubling_taps<const LENGTH: usize>(
    step: usize,
    odd_shift: usize,
) -> [u8; LENGTH] {
    let mut offsets = [0; LENGTH];
    // A `const fn` cannot have a `for` loop.
    let mut index = 0;
    while index < LENGTH {
        let output = index / 2;
        let first_tap = output / 2 + output % 2 * odd_shift;
        offsets[index] = ((first_tap + index % 2) * step) as u8;
        index += 1;
    }
    offsets
}

/// Defines the loops in a module that has the names which [`x86`](super) lists.
macro_rules! define_resampling {
    ($feature:literal) => {
        /// The pass down, for rows that have one byte a pixel.
        #[target_feature(enable = $feature)]
        pub fn mix_bytes<const ROWS: usize>(
            rows: [WeightedRow<'_>; ROWS],
            output: Output,
            out: &mut [u16],
        ) -> usize {
            let out = out.as_chunks_mut::<LANES>().0;
            let rows = rows.map(|row| (vectors::<_, LANES>(row.pixels, out.len()), row.weight));
            for (x, out) in out.iter_mut().enumerate() {
                // Once for each cache line is enough.
                if x % (CACHE_LINE_BYTES / LANES) == 0 {
                    rows.iter().for_each(|(row, _)| prefetch_after(&row[x]));
                }
                let mut sum = match output {
                    Output::Add => cast(*out),
                    Output::Replace => splat_16(0),
                };
                for (row, weight) in &rows {
                    // With each byte at the top of its lane, the product's upper half is a sample.
                    let values = shift_up_16::<8>(widen_bytes(row[x]));
                    sum = add_16(sum, multiply_high(values, splat_16(*weight as i16)));
                }
                *out = cast(sum);
            }
            LANES * out.len()
        }

        /// Halves down and across: each output is the sum of four taps in each of four rows.
        #[target_feature(enable = $feature)]
        pub fn halve_bytes(rows: [ByteRow<'_>; 4], out: &mut [u16]) -> usize {
            // Each pair of weights is taken as one 16-bit number, to be put in every lane.
            let weights = rows.map(|row| cast::<_, [i16; 2]>(row.negated_weights));
            for range in covering_ranges(out.len(), LANES) {
                let out = out[range.clone()].as_chunks_mut::<LANES>().0;
                let pairs_from = |start: usize| {
                    rows.map(|row| vectors::<_, { 2 * LANES }>(&row.bytes[start..], out.len()))
                };
                // Each lane of `left` has an output's first two taps, and of `right` its last two.
                let left = pairs_from(2 * range.start);
                let right = pairs_from(2 * range.start + 2);

                for (x, out) in out.iter_mut().enumerate() {
                    // The upper two rows were read for the output row before.
                    prefetch_after(&left[2][x]);
                    prefetch_after(&left[3][x]);
                    let mut sum = splat_16(0);
                    for row in 0..4 {
                        // The weights are negated, so subtracting the products adds the taps.
                        let pair = splat_16(weights[row][0]);
                        sum = subtract_16(sum, multiply_add_byte_pairs(cast(left[row][x]), pair));
                        let pair = splat_16(weights[row][1]);
                        sum = subtract_16(sum, multiply_add_byte_pairs(cast(right[row][x]), pair));
                    }
                    *out = cast(sum);
                }
            }
            if out.len() < LANES { 0 } else { out.len() }
        }

        /// Doubles down and across: each output is the sum of two taps in each of two rows.
        #[target_feature(enable = $feature)]
        pub fn double_bytes(rows: [ByteRow<'_>; 2], doubling: Doubling, out: &mut [u16]) -> usize {
            match (doubling.step, doubling.odd_shift) {
                (1, 0) => double_bytes_by::<1, 0>(rows, out),
                (1, 1) => double_bytes_by::<1, 1>(rows, out),
                (2, 0) => double_bytes_by::<2, 0>(rows, out),
                (2, 1) => double_bytes_by::<2, 1>(rows, out),
                _ => 0,
            }
        }

        /// For each vector of outputs, loads a window of bytes from both rows and picks the taps.
        #[target_feature(enable = $feature)]
        fn double_bytes_by<const STEP: usize, const ODD_SHIFT: usize>(
            rows: [ByteRow<'_>; 2],
            out: &mut [u16],
        ) -> usize {
            // A window reaches past its taps, so the loop may have to stop short of the picture's
            // end. It makes whole pairs of outputs.
            let available = rows[0].bytes.len().min(rows[1].bytes.len());
            let Some(last_window) = available.checked_sub(2 * LANES) else {
                return 0;
            };
            let length = (out.len() & !1).min(last_window / STEP * 2 + LANES);

            let offsets: Vector = cast(const { doubling_taps::<{ 2 * LANES }>(STEP, ODD_SHIFT) });

            for range in covering_ranges(length, LANES) {
                let out = out[range.clone()].as_chunks_mut::<LANES>().0;
                for (index, out) in out.iter_mut().enumerate() {
                    let start = (range.start / 2 + index * LANES / 2) * STEP;
                    // SAFETY: no vector starts after `length - LANES`, so no window starts after
                    // `last_window`, and each lies within its row.
                    *out = cast(unsafe { double_window::<STEP>(&rows, start, offsets) });
                }
            }
            if length < LANES { 0 } else { length }
        }

        /// One vector of a doubling, whose taps have these offsets from the byte `start`.
        ///
        /// # Safety
        ///
        /// Both rows must hold `2 * LANES` bytes from there on.
        #[target_feature(enable = $feature)]
        #[inline]
        unsafe fn double_window<const STEP: usize>(
            rows: &[ByteRow<'_>; 2],
            start: usize,
            offsets: Vector,
        ) -> Vector {
            // SAFETY: the caller vouches for both windows.
            let [upper, lower]: [&[u8; 2 * LANES]; 2] = unsafe {
                [
                    &*rows[0].bytes.as_ptr().add(start).cast(),
                    &*rows[1].bytes.as_ptr().add(start).cast(),
                ]
            };
            prefetch_after(lower);

            // Put each output's two taps in its lane, then weight and add them. Every 32 bits have
            // an even output's two weights, and then an odd output's.
            let upper = gather_bytes::<STEP>(upper, offsets);
            let upper = multiply_add_byte_pairs(upper, splat_32(cast(rows[0].negated_weights)));
            let lower = gather_bytes::<STEP>(lower, offsets);
            let lower = multiply_add_byte_pairs(lower, splat_32(cast(rows[1].negated_weights)));
            // The weights are negated, so subtracting the products adds the taps.
            subtract_16(subtract_16(splat_16(0), upper), lower)
        }

        /// Halves a line of samples.
        #[target_feature(enable = $feature)]
        pub fn halve(line: &[u16], weights: [u16; 4], out: &mut [u16]) -> usize {
            let out = out.as_chunks_mut::<LANES>().0;
            // The multiplication is signed, so the weights go from 16 bits of fraction back to 14.
            let weights = weights.map(|weight| weight >> (16 - ACROSS_BITS));
            let left_weights = splat_32(cast([weights[0], weights[1]]));
            let right_weights = splat_32(cast([weights[2], weights[3]]));
            // `lefts` has each output's first two taps in 32 bits, and `rights` its last two.
            let lefts = vectors::<_, { 2 * LANES }>(line, out.len());
            let rights = vectors::<_, { 2 * LANES }>(&line[2..], out.len());

            for ((out, left), right) in out.iter_mut().zip(lefts).zip(rights) {
                let left: [Vector; 2] = cast(*left);
                let right: [Vector; 2] = cast(*right);
                // Sums take 32 bits, so each half of the outputs fills a vector.
                let samples = |half: usize| {
                    let left = multiply_add_pairs(left[half], left_weights);
                    let right = multiply_add_pairs(right[half], right_weights);
                    shift_down_32::<{ ACROSS_BITS as _ }>(add_32(left, right))
                };
                // Narrow both halves into one vector.
                *out = cast(order_packed(pack_to_16(samples(0), samples(1))));
            }
            LANES * out.len()
        }

        /// Doubles a line of samples.
        #[target_feature(enable = $feature)]
        pub fn double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]) -> usize {
            let out = out.as_chunks_mut::<LANES>().0;
            let firsts = lines.map(|line| vectors::<_, LANES>(line, out.len()));
            let seconds = lines.map(|line| vectors::<_, LANES>(&line[1..], out.len()));

            for (x, out) in out.iter_mut().enumerate() {
                // An output is its first tap, plus its fraction of the rise to its second.
                let between = |parity: usize| {
                    let first = cast(firsts[parity][x]);
                    let rise = subtract_16(cast(seconds[parity][x]), first);
                    add_16(first, multiply_rounded(rise, splat_16(fractions[parity])))
                };
                // Alternate the even outputs with the odd ones.
                *out = cast(interleave_16(between(0), between(1)));
            }
            LANES * out.len()
        }
    };
}
pub(super) use define_resampling;
