//! The loops on vectors of 512 bits.

use std::arch::x86_64::*;
use std::arch::x86_64::{
    __m512i as Vector, _mm512_add_epi16 as add_16, _mm512_add_epi32 as add_32,
    _mm512_madd_epi16 as multiply_add_pairs, _mm512_maddubs_epi16 as multiply_add_byte_pairs,
    _mm512_min_epu8 as least_8, _mm512_mulhi_epi16 as multiply_high_signed,
    _mm512_mulhi_epu16 as multiply_high, _mm512_mulhrs_epi16 as multiply_rounded,
    _mm512_packus_epi16 as pack_to_8, _mm512_packus_epi32 as pack_to_16,
    _mm512_set1_epi8 as splat_8, _mm512_set1_epi16 as splat_16, _mm512_set1_epi32 as splat_32,
    _mm512_slli_epi16 as shift_up_16, _mm512_srai_epi16 as shift_down_signed_16,
    _mm512_srli_epi32 as shift_down_32, _mm512_sub_epi16 as subtract_16,
    _mm512_subs_epu8 as subtract_8_to_zero,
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
const LANES: usize = 32;

define_resampling!("avx512vbmi");
define_storing!("avx512vbmi");
define_chroma_doubling!("avx512vbmi");

/// Puts each byte in a lane of its own.
#[target_feature(enable = "avx512vbmi")]
fn widen_bytes(bytes: [u8; LANES]) -> Vector {
    _mm512_cvtepu8_epi16(cast(bytes))
}

/// After packing two vectors, puts all of the first one's results before the second's.
#[target_feature(enable = "avx512vbmi")]
fn order_packed(packed: Vector) -> Vector {
    // The eighths come from the two vectors in turn. Take the even ones first.
    _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed)
}

/// The lanes of two vectors, alternating.
#[target_feature(enable = "avx512vbmi")]
fn interleave_16(even: Vector, odd: Vector) -> [Vector; 2] {
    // Alternate the lower four lanes of every 128 bits, and the upper four.
    let low = _mm512_unpacklo_epi16(even, odd);
    let high = _mm512_unpackhi_epi16(even, odd);
    // Take 128 bits from each of those in turn. Indices from 8 on are eighths of `high`.
    [
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high),
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high),
    ]
}

/// Pixels of four bytes, from two packed vectors that hold two of those bytes each.
#[target_feature(enable = "avx512vbmi")]
fn interleave_pixels(first_third: Vector, second_fourth: Vector) -> [Vector; 2] {
    /// Where each byte of each pixel is. Places from 64 on are in the second vector.
    const PLACES: [[u8; 4]; LANES] = {
        let mut places = [[0; 4]; LANES];
        let mut pixel = 0;
        while pixel < LANES {
            // Every 16 bytes hold one byte of eight pixels, and then another.
            let first = (pixel / 8 * 16 + pixel % 8) as u8;
            places[pixel] = [first, first + 64, first + 8, first + 72];
            pixel += 1;
        }
        places
    };
    let [left, right]: [Vector; 2] = cast(PLACES);
    [
        _mm512_permutex2var_epi8(first_third, left, second_fourth),
        _mm512_permutex2var_epi8(first_third, right, second_fourth),
    ]
}

/// The taps of a doubling: the bytes of a window at these offsets.
#[target_feature(enable = "avx512vbmi")]
fn gather_bytes<const STEP: usize>(window: &[u8; 2 * LANES], offsets: Vector) -> Vector {
    // This shuffle reaches the whole window, so the step does not matter.
    _mm512_permutexvar_epi8(offsets, cast(*window))
}

/// Stores pixels. Bypassing the cache saves reading memory in only to overwrite it.
///
/// After bypassing it, nothing touches the pixels until the fence in [`super::write_past_cache`].
#[target_feature(enable = "avx512vbmi")]
fn store_pixels(out: &mut [u8; 4 * LANES], pixels: [Vector; 2], cache: CacheUse) {
    // A store that bypasses the cache has to be aligned to its size.
    let address = out.as_mut_ptr().cast::<__m128i>();
    if cache == CacheUse::Keep || !address.is_aligned() {
        prefetch_after(&out[0]);
        prefetch_after(&out[CACHE_LINE_BYTES]);
        *out = cast(pixels);
        return;
    }

    // Whole cache lines are about twice as fast as their quarters.
    let lines = address.cast::<Vector>();
    if lines.is_aligned() {
        for (index, line) in pixels.into_iter().enumerate() {
            // SAFETY: the address is aligned and within `out`, and the fence follows.
            unsafe { _mm512_stream_si512(lines.add(index), line) };
        }
        return;
    }
    let parts: [__m128i; 8] = cast(pixels);
    for (index, part) in parts.into_iter().enumerate() {
        // SAFETY: the address is aligned and within `out`, and the fence follows.
        unsafe { _mm_stream_si128(address.add(index), part) };
    }
}

/// The samples in a window of two vectors.
const WIDE_WINDOW: usize = 2 * LANES;

/// Stands for a count that is not known until the loop runs.
const ANY_COUNT: usize = 0;

/// The general filter across.
#[target_feature(enable = "avx512vbmi")]
pub fn filter(line: &[u16], starts: &[u32], groups: &[WeightGroup], out: &mut [u16]) -> usize {
    // Starts are evenly spaced, to within two samples. So the first block of outputs shows how
    // large a window any block needs for one group of taps.
    const MAX_UNEVENNESS: usize = 2;
    let window = starts.first_chunk::<FILTER_OUTPUTS>().map(|block| {
        let spread = block[0].abs_diff(block[FILTER_OUTPUTS - 1]) as usize;
        spread + MAX_UNEVENNESS + GROUP_TAPS
    });
    let group_count = groups.len() / starts.len().max(1);
    match (window, group_count) {
        // With the usual counts as constants, the compiler unrolls the loop over the groups.
        (Some(..=LANES), 1) => filter_by_windows::<LANES, 1>(line, starts, groups, out),
        (Some(..=LANES), 2) => filter_by_windows::<LANES, 2>(line, starts, groups, out),
        (Some(..=LANES), _) => filter_by_windows::<LANES, ANY_COUNT>(line, starts, groups, out),
        (Some(..=WIDE_WINDOW), _) => {
            filter_by_windows::<WIDE_WINDOW, ANY_COUNT>(line, starts, groups, out)
        }
        _ => super::avx2::filter(line, starts, groups, out),
    }
}

/// Picks four taps for each of eight outputs from a window of samples, which is one vector or two.
#[target_feature(enable = "avx512vbmi")]
fn filter_by_windows<const WINDOW: usize, const GROUPS: usize>(
    line: &[u16],
    starts: &[u32],
    groups: &[WeightGroup],
    out: &mut [u16],
) -> usize {
    let width = starts.len();
    let group_count = groups.len() / width;
    assert!(GROUPS == ANY_COUNT || GROUPS == group_count);
    let reach = GROUP_TAPS * group_count + WINDOW;
    let max_window_start = line.len().checked_sub(reach).expect("the line is padded");

    // A start takes two lanes. These indices copy the lower of them to its output's four lanes.
    let start_lanes: Vector = cast([0_u16, 2, 4, 6, 8, 10, 12, 14].map(|lane| [lane; GROUP_TAPS]));
    let tap_numbers: Vector = cast([[0_u16, 1, 2, 3]; FILTER_OUTPUTS]);

    let out_blocks = out.as_chunks_mut::<FILTER_OUTPUTS>().0;
    let start_blocks = starts.as_chunks::<FILTER_OUTPUTS>().0;
    for (block, (out, starts)) in out_blocks.iter_mut().zip(start_blocks).enumerate() {
        // In a mirrored picture, the last output has the leftmost taps.
        let leftmost = starts[0].min(starts[FILTER_OUTPUTS - 1]) as usize;
        let window_start = leftmost.min(max_window_start);

        // Give each lane its output's start, add its tap's number, and count from the window.
        let starts = _mm512_permutexvar_epi16(start_lanes, _mm512_zextsi256_si512(cast(*starts)));
        let offsets = subtract_16(add_16(starts, tap_numbers), splat_16(window_start as i16));

        // Each output has two 32-bit sums.
        let mut sums = splat_16(0);
        for group in 0..group_count {
            // Each group has the same offsets, in a window that is four samples further on.
            // SAFETY: `window_start` has been limited so that the windows of all groups are within
            // the line.
            let [left, right] = unsafe {
                let window = line.as_ptr().add(window_start + GROUP_TAPS * group);
                [
                    _mm512_loadu_si512(window.cast()),
                    _mm512_loadu_si512(window.add(WINDOW - LANES).cast()),
                ]
            };
            let first_weights = group * width + FILTER_OUTPUTS * block;
            // SAFETY: `group_count` counts only the groups that have weights for every start.
            let weights = unsafe { _mm512_loadu_si512(groups.as_ptr().add(first_weights).cast()) };

            // Pick the taps from one vector or from both, then weight them and add them in pairs.
            let taps = if WINDOW == LANES {
                _mm512_permutexvar_epi16(offsets, left)
            } else {
                _mm512_permutex2var_epi16(left, offsets, right)
            };
            sums = add_32(sums, multiply_add_pairs(taps, weights));
        }

        // Add each output's upper sum to its lower.
        let totals = add_32(sums, _mm512_srli_epi64::<32>(sums));
        // Drop the weights' fraction, and keep the lowest 16 bits of every 64.
        let samples = shift_down_32::<{ ACROSS_BITS as u32 }>(totals);
        *out = cast(_mm512_cvtepi64_epi16(samples));
    }
    width.min(out.len()) / FILTER_OUTPUTS * FILTER_OUTPUTS
}
