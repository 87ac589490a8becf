//! The kernels on vectors of 256 bits.

use std::arch::x86_64::*;
use std::arch::x86_64::{
    __m256i as Vector, _mm256_add_epi16 as add, _mm256_add_epi32 as add_wide,
    _mm256_madd_epi16 as multiply_pairs, _mm256_maddubs_epi16 as multiply_byte_pairs,
    _mm256_mulhi_epi16 as high_signed, _mm256_mulhi_epu16 as high,
    _mm256_mulhrs_epi16 as high_rounded, _mm256_packus_epi16 as pack_bytes,
    _mm256_packus_epi32 as pack_words, _mm256_set1_epi16 as splat, _mm256_set1_epi32 as splat_wide,
    _mm256_slli_epi16 as shift_up, _mm256_srai_epi16 as shift_down,
    _mm256_srli_epi32 as shift_down_wide, _mm256_sub_epi16 as subtract,
    _mm256_unpackhi_epi8 as high_bytes, _mm256_unpacklo_epi8 as low_bytes,
};

use bytemuck::cast;

/// The samples of 16 bits in a vector.
const LANES: usize = 16;

super::kernels::define!("avx2");

#[target_feature(enable = "avx2")]
fn widen(bytes: [u8; LANES]) -> Vector {
    _mm256_cvtepu8_epi16(cast(bytes))
}

/// Packing works within each 128 bits. This puts all of the first vector's results before the second's.
#[target_feature(enable = "avx2")]
fn in_order(packed: Vector) -> Vector {
    _mm256_permute4x64_epi64::<0xd8>(packed)
}

#[target_feature(enable = "avx2")]
fn interleave(even: Vector, odd: Vector) -> [Vector; 2] {
    let (low, high) = (
        _mm256_unpacklo_epi16(even, odd),
        _mm256_unpackhi_epi16(even, odd),
    );
    [
        _mm256_permute2x128_si256::<0x20>(low, high),
        _mm256_permute2x128_si256::<0x31>(low, high),
    ]
}

/// The taps of a doubling. A shuffle reaches only 16 bytes, which with a step of 2 are not the same for both halves.
#[target_feature(enable = "avx2")]
fn gather<const STEP: usize>(window: &[u8; 2 * LANES], places: Vector) -> Vector {
    let halfway = 8 * (STEP - 1);
    let places = _mm256_sub_epi8(
        places,
        _mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi8(halfway as i8)),
    );
    let half = |start: usize| cast(window[start..].as_chunks::<16>().0[0]);
    _mm256_shuffle_epi8(_mm256_setr_m128i(half(0), half(halfway)), places)
}

/// Writing past the cache is slower on some of the CPUs that have no more than AVX2, so this is a plain store.
#[target_feature(enable = "avx2")]
fn store_far(out: &mut [u8; 4 * LANES], pixels: [Vector; 2], _: bool) {
    fetch_ahead(out);
    *out = cast(pixels);
}

#[target_feature(enable = "avx2")]
pub fn filter(line: &[u16], starts: &[u32], groups: &[[i16; 4]], out: &mut [u16]) -> usize {
    match groups.len() / starts.len() {
        1 => filter_by_groups::<1>(line, starts, groups, out),
        2 => filter_by_groups::<2>(line, starts, groups, out),
        _ => filter_by_groups::<0>(line, starts, groups, out),
    }
}

/// A `COUNT` of groups other than 0 lets the compiler unroll them.
#[target_feature(enable = "avx2")]
fn filter_by_groups<const COUNT: usize>(
    line: &[u16],
    starts: &[u32],
    groups: &[[i16; 4]],
    out: &mut [u16],
) -> usize {
    let (width, count) = (
        starts.len(),
        if COUNT > 0 {
            COUNT
        } else {
            groups.len() / starts.len()
        },
    );
    let last = starts.iter().fold(0, |last, &start| last.max(start)) as usize;
    assert!(last + 4 * count <= line.len() && count * width <= groups.len());
    for (x, (out, starts)) in out
        .as_chunks_mut::<8>()
        .0
        .iter_mut()
        .zip(starts.as_chunks::<8>().0)
        .enumerate()
    {
        let mut sums = [splat(0); 2];
        for group in 0..count {
            // SAFETY: by the assertion, every start has all its groups within the line, and weights for each.
            let (taps, weights): ([Vector; 2], [Vector; 2]) = unsafe {
                let taps = |start: u32| {
                    line.as_ptr()
                        .add(start as usize + 4 * group)
                        .cast::<i64>()
                        .read_unaligned()
                };
                let weights = groups
                    .as_ptr()
                    .add(group * width + 8 * x)
                    .cast::<[Vector; 2]>()
                    .read_unaligned();
                (cast(starts.map(taps)), weights)
            };
            sums[0] = add_wide(sums[0], multiply_pairs(taps[0], weights[0]));
            sums[1] = add_wide(sums[1], multiply_pairs(taps[1], weights[1]));
        }
        let sums = shift_down_wide::<14>(in_order(_mm256_hadd_epi32(sums[0], sums[1])));
        *out = cast(_mm_packus_epi32(
            _mm256_castsi256_si128(sums),
            _mm256_extracti128_si256::<1>(sums),
        ));
    }
    width.min(out.len()) / 8 * 8
}
