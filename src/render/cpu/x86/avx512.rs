//! The kernels on vectors of 512 bits. `avx2` says what the parts are for.

use std::arch::x86_64::*;
use std::arch::x86_64::{
    __m512i as Vector, _mm512_add_epi16 as add, _mm512_add_epi32 as add_wide,
    _mm512_madd_epi16 as multiply_pairs, _mm512_maddubs_epi16 as multiply_byte_pairs,
    _mm512_mulhi_epi16 as high_signed, _mm512_mulhi_epu16 as high,
    _mm512_mulhrs_epi16 as high_rounded, _mm512_packus_epi16 as pack_bytes,
    _mm512_packus_epi32 as pack_words, _mm512_set1_epi16 as splat, _mm512_set1_epi32 as splat_wide,
    _mm512_slli_epi16 as shift_up, _mm512_srai_epi16 as shift_down,
    _mm512_srli_epi32 as shift_down_wide, _mm512_sub_epi16 as subtract,
    _mm512_unpackhi_epi8 as high_bytes, _mm512_unpacklo_epi8 as low_bytes,
};

use bytemuck::cast;

const LANES: usize = 32;

super::kernels::define!("avx512vbmi");

#[target_feature(enable = "avx512vbmi")]
fn widen(bytes: [u8; LANES]) -> Vector {
    _mm512_cvtepu8_epi16(cast(bytes))
}

#[target_feature(enable = "avx512vbmi")]
fn in_order(packed: Vector) -> Vector {
    _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed)
}

#[target_feature(enable = "avx512vbmi")]
fn interleave(even: Vector, odd: Vector) -> [Vector; 2] {
    let (low, high) = (
        _mm512_unpacklo_epi16(even, odd),
        _mm512_unpackhi_epi16(even, odd),
    );
    [
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high),
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high),
    ]
}

#[target_feature(enable = "avx512vbmi")]
fn gather<const STEP: usize>(window: &[u8; 2 * LANES], places: Vector) -> Vector {
    _mm512_permutexvar_epi8(places, cast(*window))
}

/// With `past_cache`, memory is not read in only to be overwritten. Nothing may touch it before a store fence.
#[target_feature(enable = "avx512vbmi")]
fn store_far(out: &mut [u8; 4 * LANES], pixels: [Vector; 2], past_cache: bool) {
    let to = out.as_mut_ptr().cast::<__m128i>();
    if !past_cache || !to.is_aligned() {
        fetch_ahead(&out[0]);
        fetch_ahead(&out[64]);
        return *out = cast(pixels);
    }
    for (n, part) in cast::<_, [__m128i; 8]>(pixels).into_iter().enumerate() {
        // SAFETY: the place is aligned and within `out`, and the caller ends with the fence.
        unsafe { _mm_stream_si128(to.add(n), part) };
    }
}

#[target_feature(enable = "avx512vbmi")]
pub fn filter(line: &[u16], starts: &[u32], groups: &[[i16; 4]], out: &mut [u16]) -> usize {
    // Starts are evenly spaced, to within one or two.
    let reach = starts
        .first_chunk::<8>()
        .map(|starts| starts[0].abs_diff(starts[7]) as usize + 2 + 4);
    match reach {
        Some(..=LANES) => filter_by_windows::<LANES>(line, starts, groups, out),
        Some(..=64) => filter_by_windows::<64>(line, starts, groups, out),
        _ => super::avx2::filter(line, starts, groups, out),
    }
}

/// Picks four taps for each of eight outputs from one window of samples, which is one vector or two.
#[target_feature(enable = "avx512vbmi")]
fn filter_by_windows<const WINDOW: usize>(
    line: &[u16],
    starts: &[u32],
    groups: &[[i16; 4]],
    out: &mut [u16],
) -> usize {
    let (width, count) = (starts.len(), groups.len() / starts.len());
    let last = line
        .len()
        .checked_sub(4 * count + WINDOW)
        .expect("the line has slack");
    let copy_four_times: Vector = cast([0_u16, 2, 4, 6, 8, 10, 12, 14].map(|start| [start; 4]));
    for (x, (out, starts)) in out
        .as_chunks_mut::<8>()
        .0
        .iter_mut()
        .zip(starts.as_chunks::<8>().0)
        .enumerate()
    {
        let first = (starts[0].min(starts[7]) as usize).min(last);
        let places =
            _mm512_permutexvar_epi16(copy_four_times, _mm512_zextsi256_si512(cast(*starts)));
        let places = subtract(
            add(places, _mm512_set1_epi64(0x0003_0002_0001_0000)),
            splat(first as i16),
        );
        let mut sums = splat(0);
        for group in 0..count {
            // SAFETY: `first` has just been limited to the last start whose windows are all within the line, and each
            // group has weights for every start.
            let (near, far, weights) = unsafe {
                let window = line.as_ptr().add(first + 4 * group);
                let weights = _mm512_loadu_si512(groups.as_ptr().add(group * width + 8 * x).cast());
                (
                    _mm512_loadu_si512(window.cast()),
                    _mm512_loadu_si512(window.add(WINDOW - LANES).cast()),
                    weights,
                )
            };
            let taps = if WINDOW == LANES {
                _mm512_permutexvar_epi16(places, near)
            } else {
                _mm512_permutex2var_epi16(near, places, far)
            };
            sums = add_wide(sums, multiply_pairs(taps, weights));
        }
        *out = cast(_mm512_cvtepi64_epi16(shift_down_wide::<14>(add_wide(
            sums,
            _mm512_srli_epi64::<32>(sums),
        ))));
    }
    width.min(out.len()) / 8 * 8
}
