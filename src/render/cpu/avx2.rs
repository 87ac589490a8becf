//! The loops that the compiler does not vectorise well, by hand for AVX2.
//!
//! Each does the whole vectors at the start of a row and returns how many outputs that was, or 0 on another CPU. Its
//! twin in `kernels` does the rest, and says what the arguments mean.

use super::kernels::First;

macro_rules! where_supported {
    ($($name:ident $([$($generics:tt)*])? ($($argument:ident: $kind:ty),*);)*) => {$(
        #[allow(unused_variables)]
        pub(super) fn $name $(<$($generics)*>)? ($($argument: $kind),*) -> usize {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                // SAFETY: the CPU has the one feature that the function needs.
                return unsafe { vectors::$name($($argument),*) };
            }
            0
        }
    )*};
}

where_supported! {
    mix_bytes[const N: usize](rows: [(&[u8], u16); N], add: bool, out: &mut [u16]);
    store_quads(rows: [&[u16]; 4], out: &mut [u8]);
    weigh_quads(first: First<'_>, rest: [&[u16]; 2], rows: [[i16; 4]; 4], out: &mut [u8]);
    halve(line: &[u16], weights: [u16; 4], out: &mut [u16]);
    double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]);
    add_taps(line: &[u16], starts: &[u32], weights: &[[i16; 4]], sums: &mut [u32]);
}

#[cfg(target_arch = "x86_64")]
mod vectors {
    use std::arch::x86_64::*;

    use bytemuck::{Pod, cast};

    use super::First;

    /// The `count` vectors at the start of a row.
    fn vectors<T: Pod, const N: usize>(row: &[T], count: usize) -> &[[T; N]] {
        &row.as_chunks().0[..count]
    }

    /// Rows follow each other in memory, but the CPU's own prefetching stops at each page.
    #[target_feature(enable = "avx2")]
    fn fetch_ahead<T>(place: &T) {
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(place).cast::<i8>().wrapping_add(6144));
    }

    #[target_feature(enable = "avx2")]
    pub fn store_quads(rows: [&[u16]; 4], out: &mut [u8]) -> usize {
        let out = out.as_chunks_mut::<64>().0;
        let rows = rows.map(|row| vectors::<_, 16>(row, out.len()));
        for (x, out) in out.iter_mut().enumerate() {
            fetch_ahead(out);
            // Multiplying by 256/32768 divides by 128 and rounds.
            let byte = |n: usize| {
                _mm256_min_epu16(_mm256_mulhrs_epi16(cast(rows[n][x]), _mm256_set1_epi16(256)), _mm256_set1_epi16(255))
            };
            let pair = |n: usize| _mm256_or_si256(byte(n), _mm256_slli_epi16::<8>(byte(n + 1)));
            *out = cast(interleave(pair(0), pair(2)));
        }
        16 * out.len()
    }

    #[target_feature(enable = "avx2")]
    pub fn weigh_quads(first: First<'_>, rest: [&[u16]; 2], rows: [[i16; 4]; 4], out: &mut [u8]) -> usize {
        let out = out.as_chunks_mut::<64>().0;
        let rest = rest.map(|row| vectors::<_, 16>(row, out.len()));
        // The constant takes in the half step that rounds.
        let rows = rows.map(|[a, b, c, constant]| [a, b, c, constant + 4].map(|it| _mm256_set1_epi16(it)));
        let pixels = |first: __m256i, x: usize| {
            let byte = |n: usize| {
                let [a, b, c, constant] = rows[n];
                let near = _mm256_add_epi16(_mm256_mulhi_epi16(first, a), _mm256_mulhi_epi16(cast(rest[0][x]), b));
                let far = _mm256_add_epi16(_mm256_mulhi_epi16(cast(rest[1][x]), c), constant);
                _mm256_srai_epi16::<3>(_mm256_add_epi16(near, far))
            };
            let (even, odd) = (_mm256_packus_epi16(byte(0), byte(2)), _mm256_packus_epi16(byte(1), byte(3)));
            cast(interleave(_mm256_unpacklo_epi8(even, odd), _mm256_unpackhi_epi8(even, odd)))
        };
        match first {
            First::Samples(row) => {
                for (x, (samples, out)) in vectors::<_, 16>(row, out.len()).iter().zip(out.iter_mut()).enumerate() {
                    fetch_ahead(out);
                    *out = pixels(cast(*samples), x);
                }
            }
            First::Bytes(row) => {
                for (x, (bytes, out)) in vectors::<_, 16>(row, out.len()).iter().zip(out.iter_mut()).enumerate() {
                    fetch_ahead(out);
                    fetch_ahead(bytes);
                    *out = pixels(_mm256_slli_epi16::<7>(_mm256_cvtepu8_epi16(cast(*bytes))), x);
                }
            }
        }
        16 * out.len()
    }

    #[target_feature(enable = "avx2")]
    fn interleave(even: __m256i, odd: __m256i) -> [__m256i; 2] {
        let (low, high) = (_mm256_unpacklo_epi16(even, odd), _mm256_unpackhi_epi16(even, odd));
        [_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)]
    }

    #[target_feature(enable = "avx2")]
    pub fn mix_bytes<const N: usize>(rows: [(&[u8], u16); N], add: bool, out: &mut [u16]) -> usize {
        let out = out.as_chunks_mut::<16>().0;
        let rows = rows.map(|(row, weight)| (vectors::<_, 16>(row, out.len()), weight));
        for (x, out) in out.iter_mut().enumerate() {
            if x % 4 == 0 {
                rows.iter().for_each(|(row, _)| fetch_ahead(&row[x]));
            }
            let mut sum = if add { cast(*out) } else { _mm256_setzero_si256() };
            for (row, weight) in &rows {
                let samples = _mm256_slli_epi16::<8>(_mm256_cvtepu8_epi16(cast(row[x])));
                sum = _mm256_add_epi16(sum, _mm256_mulhi_epu16(samples, _mm256_set1_epi16(*weight as i16)));
            }
            *out = cast(sum);
        }
        16 * out.len()
    }

    #[target_feature(enable = "avx2")]
    pub fn halve(line: &[u16], weights: [u16; 4], out: &mut [u16]) -> usize {
        let out = out.as_chunks_mut::<16>().0;
        let pair = |first: usize| _mm256_set1_epi32(cast([weights[first] >> 2, weights[first + 1] >> 2]));
        let (near, far) = (pair(0), pair(2));
        let (lefts, rights) = (vectors::<_, 32>(line, out.len()), vectors::<_, 32>(&line[2..], out.len()));
        for ((out, left), right) in out.iter_mut().zip(lefts).zip(rights) {
            let (left, right): ([__m256i; 2], [__m256i; 2]) = (cast(*left), cast(*right));
            let sums = |n: usize| {
                _mm256_srli_epi32::<14>(_mm256_add_epi32(
                    _mm256_madd_epi16(left[n], near),
                    _mm256_madd_epi16(right[n], far),
                ))
            };
            *out = cast(_mm256_permute4x64_epi64::<0xd8>(_mm256_packus_epi32(sums(0), sums(1))));
        }
        16 * out.len()
    }

    #[target_feature(enable = "avx2")]
    pub fn double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]) -> usize {
        let out = out.as_chunks_mut::<16>().0;
        let lines = lines.map(|line| (vectors::<_, 16>(line, out.len()), vectors::<_, 16>(&line[1..], out.len())));
        for (x, out) in out.iter_mut().enumerate() {
            let between = |n: usize| {
                let (here, next) = (cast(lines[n].0[x]), cast(lines[n].1[x]));
                _mm256_add_epi16(
                    here,
                    _mm256_mulhrs_epi16(_mm256_sub_epi16(next, here), _mm256_set1_epi16(fractions[n])),
                )
            };
            *out = cast(interleave(between(0), between(1)));
        }
        16 * out.len()
    }

    #[target_feature(enable = "avx2")]
    pub fn add_taps(line: &[u16], starts: &[u32], weights: &[[i16; 4]], sums: &mut [u32]) -> usize {
        let (starts, last) = (starts.as_chunks::<8>().0, line.len().saturating_sub(4));
        let line = &line[..last + 4];
        for ((sums, starts), weights) in
            sums.as_chunks_mut::<8>().0.iter_mut().zip(starts).zip(weights.as_chunks::<8>().0)
        {
            let starts: [u32; 8] = cast(_mm256_min_epu32(cast(*starts), _mm256_set1_epi32(last as i32)));
            // SAFETY: every start has just been limited to the last one that has four samples from it on.
            let taps = |n: usize| unsafe { line.as_ptr().add(starts[n] as usize).cast::<i64>().read_unaligned() };
            let weights: [__m256i; 2] = cast(*weights);
            let first = _mm256_madd_epi16(_mm256_setr_epi64x(taps(0), taps(1), taps(2), taps(3)), weights[0]);
            let second = _mm256_madd_epi16(_mm256_setr_epi64x(taps(4), taps(5), taps(6), taps(7)), weights[1]);
            *sums =
                cast(_mm256_add_epi32(cast(*sums), _mm256_permute4x64_epi64::<0xd8>(_mm256_hadd_epi32(first, second))));
        }
        8 * starts.len()
    }
}
