//! The inner loops, written so that the compiler turns them into SIMD, and built once for each instruction set.
//!
//! Between loading and storing, a sample is 15 bits: its 8-bit value times [`UNIT`].

use std::array::from_fn;

use super::x86;
use crate::simd::kernel;

/// One 8-bit step.
pub(super) const UNIT: f32 = 128.0;
/// An 8-bit 255.
pub(super) const FULL: u16 = 255 << 7;
/// The row of a matrix that gives 255 whatever it is applied to.
pub(super) const OPAQUE: [i16; 4] = [0, 0, 0, 255 * 8];

#[inline(always)]
fn high(a: u16, b: u16) -> u16 {
    ((u32::from(a) * u32::from(b)) >> 16) as u16
}

#[inline(always)]
fn high_signed(a: i16, b: i16) -> i16 {
    ((i32::from(a) * i32::from(b)) >> 16) as i16
}

/// The shifts that bring one component out of a pixel's bytes and up to 16 bits.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Pick {
    pub down: u32,
    pub up: u32,
}

impl Pick {
    #[inline(always)]
    pub fn from<const STEP: usize>(self, pixel: &[u8; STEP]) -> u16 {
        let byte = |n: usize| if n < STEP { pixel[n] } else { 0 };
        let low = match STEP {
            1 => return u16::from(byte(0)) << 8,
            2 => u16::from_le_bytes(from_fn(byte)) >> (self.down & 15),
            3 | 4 => (u32::from_le_bytes(from_fn(byte)) >> (self.down & 31)) as u16,
            _ => (u64::from_le_bytes(from_fn(byte)) >> (self.down & 63)) as u16,
        };
        low << (self.up & 15)
    }
}

/// A row of a picture's first component, which is often there as bytes and need not be loaded first.
#[derive(Clone, Copy)]
pub(super) enum First<'a> {
    Bytes(&'a [u8]),
    Samples(&'a [u16]),
}

/// One row of a matrix. The weights are 4096 for 1, and the constant and the result 8 for an 8-bit step.
#[inline(always)]
fn weighed([a, b, c]: [u16; 3], row: [i16; 4]) -> u16 {
    let sum = high_signed(a as i16, row[0]).wrapping_add(high_signed(b as i16, row[1]));
    sum.wrapping_add(high_signed(c as i16, row[2]))
        .wrapping_add(row[3])
        .clamp(0, 255 * 8) as u16
}

kernel! {
    /// Loads one row.
    pub(super) fn widen<const STEP: usize>(row: &[u8], pick: Pick, out: &mut [u16]) {
        for (out, pixel) in out.iter_mut().zip(row.as_chunks::<STEP>().0) {
            *out = pick.from(pixel) >> 1;
        }
    }

    /// Mixes rows by weights that are 32768 for 1, adding to `out` or replacing it.
    pub(super) fn mix_rows<const STEP: usize, const N: usize>(
        rows: [(&[u8], u16); N],
        pick: Pick,
        add: bool,
        out: &mut [u16],
    ) {
        let done = if STEP == 1 { x86::mix_bytes(rows, add, out) } else { 0 };
        let out = &mut out[done..];
        let pixels = rows.map(|(row, _)| &row.as_chunks::<STEP>().0[done..][..out.len()]);
        let keep = if add { u16::MAX } else { 0 };
        for (x, out) in out.iter_mut().enumerate() {
            let mut sum = *out & keep;
            for n in 0..N {
                sum = sum.wrapping_add(high(pick.from(&pixels[n][x]), rows[n].1));
            }
            *out = sum;
        }
    }

    /// As `mix_rows`, one row at a time, without the rounding that adds up over many.
    pub(super) fn add_row<const STEP: usize>(row: &[u8], weight: u16, pick: Pick, sums: &mut [u32]) {
        for (sum, pixel) in sums.iter_mut().zip(row.as_chunks::<STEP>().0) {
            *sum += u32::from(pick.from(pixel)) * u32::from(weight);
        }
    }

    /// Shrinks by exactly two, with weights that are 65536 for 1.
    pub(super) fn halve(line: &[u16], weights: [u16; 4], out: &mut [u16]) {
        let done = x86::halve(line, weights, out);
        let pairs = &line.as_chunks::<2>().0[done..];
        for ((out, a), b) in out[done..].iter_mut().zip(pairs).zip(&pairs[1..]) {
            let first = high(a[0], weights[0]).wrapping_add(high(a[1], weights[1]));
            *out = first.wrapping_add(high(b[0], weights[2])).wrapping_add(high(b[1], weights[3]));
        }
    }

    /// Enlarges by exactly two. Even outputs lie on `lines[0]` and odd ones on `lines[1]`, each a fraction, 32768 for
    /// 1, of the way to the next sample.
    pub(super) fn double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]) {
        let count = out.len();
        let (even, even_next) = (&lines[0][..count], &lines[0][1..=count]);
        let (odd, odd_next) = (&lines[1][..count], &lines[1][1..=count]);
        let between = |a: u16, b: u16, part| a.wrapping_add((high_signed(b.wrapping_sub(a) as i16, part) << 1) as u16);
        for n in x86::double(lines, fractions, out)..count {
            out[n] = [between(even[n], even_next[n], fractions[0]), between(odd[n], odd_next[n], fractions[1])];
        }
    }

    /// Applies any filter, whose weights are 16384 for 1, in groups of four taps. `line` has slack at its end.
    pub(super) fn filter(line: &[u16], starts: &[u32], groups: &[[i16; 4]], out: &mut [u16]) {
        for x in x86::filter(line, starts, groups, out)..out.len() {
            let taps = line[starts[x] as usize..].as_chunks::<4>().0.iter().zip(groups[x..].iter().step_by(starts.len()));
            let products = taps.flat_map(|(taps, weights)| from_fn::<_, 4, _>(|n| i32::from(taps[n] as i16) * i32::from(weights[n])));
            out[x] = (products.fold(0, i32::wrapping_add) >> 14) as u16;
        }
    }

    /// Turns sums into samples and clears them.
    pub(super) fn take_sums(sums: &mut [u32], shift: u32, out: &mut [u16]) {
        for (out, sum) in out.iter_mut().zip(sums) {
            *out = (std::mem::take(sum) >> (shift & 31)) as u16;
        }
    }

    /// Applies one row of a matrix.
    pub(super) fn weigh([a, b, c]: [&[u16]; 3], row: [i16; 4], out: &mut [u16]) {
        for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
            *out = weighed([a, b, c], row) << 4;
        }
    }

    /// `weigh` and `store` in one pass, with a row of the matrix for each byte of a pixel. A `large` picture
    /// would not stay in the cache.
    pub(super) fn weigh_quads(first: First<'_>, rest: [&[u16]; 2], rows: [[i16; 4]; 4], large: bool, out: &mut [u8]) {
        let done = x86::weigh_quads(first, rest, rows, large, out);
        let pixels = out.as_chunks_mut::<4>().0[done..].iter_mut().zip(rest[0][done..].iter().zip(&rest[1][done..]));
        let pixel = |samples: [u16; 3]| rows.map(|row| ((weighed(samples, row) + 4) >> 3) as u8);
        match first {
            First::Bytes(row) => pixels.zip(&row[done..]).for_each(|((out, (&b, &c)), &a)| *out = pixel([u16::from(a) << 7, b, c])),
            First::Samples(row) => pixels.zip(&row[done..]).for_each(|((out, (&b, &c)), &a)| *out = pixel([a, b, c])),
        }
    }

    /// Rounds rows to bytes and interleaves them.
    pub(super) fn store<const N: usize>(rows: [&[u16]; N], out: &mut [u8]) {
        let done = match rows[..] {
            [row] => x86::store_bytes(row, out),
            [a, b, c, d] => x86::store_quads([a, b, c, d], out),
            _ => 0,
        };
        let pixels = &mut out.as_chunks_mut::<N>().0[done..];
        let rows = rows.map(|row| &row[done..][..pixels.len()]);
        for (x, pixel) in pixels.iter_mut().enumerate() {
            // Joining bytes by arithmetic is far cheaper than shuffling them.
            let byte = |n: usize| if n < N { (rows[n][x].min(FULL) + 64) >> 7 } else { 0 };
            let (low, high) = (byte(0) | byte(1) << 8, byte(2) | byte(3) << 8);
            match N {
                1 => pixel[0] = low as u8,
                2 => pixel.copy_from_slice(&low.to_le_bytes()),
                _ => pixel.copy_from_slice(&(u32::from(low) | u32::from(high) << 16).to_le_bytes()),
            }
        }
    }

    /// Draws `top` over an opaque `under`, in place of `top`.
    pub(super) fn cover(top: &mut [u16], alpha: &[u16], under: &[u16]) {
        for ((top, &alpha), &under) in top.iter_mut().zip(alpha).zip(under) {
            // 257/128 takes FULL to 65535.
            let alpha = (alpha << 1) | (alpha >> 7);
            *top = high(*top, alpha).wrapping_add(high(under, !alpha));
        }
    }
}
