//! The loops on vectors of 256 bits.

use std::arch::x86_64::*;
use std::arch::x86_64::{
    __m256i as Vector, _mm256_add_epi16 as add_16, _mm256_add_epi32 as add_32,
    _mm256_madd_epi16 as multiply_add_pairs, _mm256_maddubs_epi16 as multiply_add_byte_pairs,
    _mm256_min_epu8 as least_8, _mm256_mulhi_epi16 as multiply_high_signed,
    _mm256_mulhi_epu16 as multiply_high, _mm256_mulhrs_epi16 as multiply_rounded,
    _mm256_packus_epi16 as pack_to_8, _mm256_packus_epi32 as pack_to_16,
    _mm256_set1_epi8 as splat_8, _mm256_set1_epi16 as splat_16, _mm256_set1_epi32 as splat_32,
    _mm256_slli_epi16 as shift_up_16, _mm256_srai_epi16 as shift_down_signed_16,
    _mm256_srli_epi32 as shift_down_32, _mm256_sub_epi16 as subtract_16,
    _mm256_subs_epu8 as subtract_8_to_zero,
};

use bytemuck::cast;

use super::chroma::define_chroma_doubling;
use super::memory::{CACHE_LINE_BYTES, covering_ranges, prefetch_after, vectors};
use super::resample::{FILTER_OUTPUTS, define_resampling, doubling_taps};
use super::store::{as_yuv_to_bgra, define_storing, simplify_yuv_to_bgra};
use crate::render::cpu::fixed::{ACROSS_BITS, MatrixRow, RESULT_BITS, RESULT_STEP, SAMPLE_BITS};
use crate::render::cpu::kernels::{CacheUse, FirstRow, Output, WeightedRow};
use crate::render::cpu::plan::{GROUP_TAPS, WeightGroup};
use crate::render::cpu::single_pass::{ByteRow, DoubledRow, Doubling, Overhang};

/// The numbers of 16 bits in a vector.
const LANES: usize = 16;

define_resampling!("avx2");
define_storing!("avx2");
define_chroma_doubling!("avx2");

/// Puts each byte in a lane of its own.
#[target_feature(enable = "avx2")]
fn widen_bytes(bytes: [u8; LANES]) -> Vector {
    _mm256_cvtepu8_epi16(cast(bytes))
}

/// After packing two vectors, puts all of the first one's results before the second's.
#[target_feature(enable = "avx2")]
fn order_packed(packed: Vector) -> Vector {
    // The quarters come from the two vectors in turn. Take them in the order 0, 2, 1, 3.
    _mm256_permute4x64_epi64::<0b11_01_10_00>(packed)
}

/// The lanes of two vectors, alternating.
#[target_feature(enable = "avx2")]
fn interleave_16(even: Vector, odd: Vector) -> [Vector; 2] {
    // Alternate the lower four lanes of every 128 bits, and the upper four.
    let low = _mm256_unpacklo_epi16(even, odd);
    let high = _mm256_unpackhi_epi16(even, odd);
    // Join the first halves of those two, and their second halves.
    [
        _mm256_permute2x128_si256::<0x20>(low, high),
        _mm256_permute2x128_si256::<0x31>(low, high),
    ]
}

/// Pixels of four bytes, from two packed vectors that hold two of those bytes each.
#[target_feature(enable = "avx2")]
fn interleave_pixels(first_third: Vector, second_fourth: Vector) -> [Vector; 2] {
    // Alternating bytes gives the first two bytes of each pixel, and the last two.
    let fronts = _mm256_unpacklo_epi8(first_third, second_fourth);
    let backs = _mm256_unpackhi_epi8(first_third, second_fourth);
    // Alternating again joins them.
    interleave_16(fronts, backs)
}

/// The taps of a doubling: the bytes of a window at these offsets.
#[target_feature(enable = "avx2")]
fn gather_bytes<const STEP: usize>(window: &[u8; 2 * LANES], offsets: Vector) -> Vector {
    // Each half of a shuffle reaches only its own 16 bytes. With a step of 1, the same 16 hold the
    // taps of both halves. With a step of 2, the second half needs 16 that begin later. Its first
    // tap is at 8, or at 6 where the picture's left side has moved it.
    let second_start = 6 * (STEP - 1);
    let load_half = |start: usize| cast(window[start..].as_chunks::<16>().0[0]);
    let halves = _mm256_setr_m128i(load_half(0), load_half(second_start));

    // Make the second half's offsets count from its own start.
    let starts = _mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi8(second_start as i8));
    _mm256_shuffle_epi8(halves, _mm256_sub_epi8(offsets, starts))
}

/// Always a plain store: bypassing the cache is slower on some CPUs that have no more than AVX2.
#[target_feature(enable = "avx2")]
fn store_pixels(out: &mut [u8; 4 * LANES], pixels: [Vector; 2], _: CacheUse) {
    prefetch_after(out);
    *out = cast(pixels);
}

/// The general filter across.
#[target_feature(enable = "avx2")]
pub fn filter(line: &[u16], starts: &[u32], groups: &[WeightGroup], out: &mut [u16]) -> usize {
    // With a constant number of groups, the compiler unrolls the loop over them.
    match groups.len() / starts.len() {
        1 => filter_by_groups::<1>(line, starts, groups, out),
        2 => filter_by_groups::<2>(line, starts, groups, out),
        _ => filter_by_groups::<ANY_GROUP_COUNT>(line, starts, groups, out),
    }
}

/// Stands for a number of groups that is not known until run time.
const ANY_GROUP_COUNT: usize = 0;

/// Loads each group of four taps on its own, as 64 bits.
#[target_feature(enable = "avx2")]
fn filter_by_groups<const GROUP_COUNT: usize>(
    line: &[u16],
    starts: &[u32],
    groups: &[WeightGroup],
    out: &mut [u16],
) -> usize {
    let width = starts.len();
    let group_count = match GROUP_COUNT {
        ANY_GROUP_COUNT => groups.len() / width,
        known => known,
    };
    // One check here stands for those of all the loads.
    let max_start = starts.iter().fold(0, |max, &start| max.max(start)) as usize;
    assert!(max_start + GROUP_TAPS * group_count <= line.len());
    assert!(group_count * width <= groups.len());

    let out_blocks = out.as_chunks_mut::<FILTER_OUTPUTS>().0;
    let start_blocks = starts.as_chunks::<FILTER_OUTPUTS>().0;
    for (block, (out, starts)) in out_blocks.iter_mut().zip(start_blocks).enumerate() {
        // Each vector serves four outputs, with two 32-bit sums for each.
        let mut sums = [splat_16(0); 2];
        for group in 0..group_count {
            let load_taps = |start: u32| {
                let first_tap = start as usize + GROUP_TAPS * group;
                // SAFETY: by the first assertion, every start has all its groups within the line.
                unsafe { line.as_ptr().add(first_tap).cast::<i64>().read_unaligned() }
            };
            let taps: [Vector; 2] = cast(starts.map(load_taps));

            let first_weights = group * width + FILTER_OUTPUTS * block;
            // SAFETY: by the second assertion, every group has weights for every start.
            let weights = unsafe {
                let address = groups.as_ptr().add(first_weights);
                address.cast::<[Vector; 2]>().read_unaligned()
            };
            sums[0] = add_32(sums[0], multiply_add_pairs(taps[0], weights[0]));
            sums[1] = add_32(sums[1], multiply_add_pairs(taps[1], weights[1]));
        }

        // Add each output's two sums. Like packing, that works within every 128 bits.
        let totals = order_packed(_mm256_hadd_epi32(sums[0], sums[1]));
        // Drop the weights' fraction, and narrow the two halves into eight samples.
        let samples = shift_down_32::<ACROSS_BITS>(totals);
        let low = _mm256_castsi256_si128(samples);
        let high = _mm256_extracti128_si256::<1>(samples);
        *out = cast(_mm_packus_epi32(low, high));
    }
    width.min(out.len()) / FILTER_OUTPUTS * FILTER_OUTPUTS
}
