//! The error and the similarity of two planes.

use crate::Size;
use crate::simd::kernel;

/// Over some samples: the sums of each plane's values, of both planes' squares, and of their products.
type Moments = [f64; 4];

kernel! {
    fn squared_error(ours: &[u16], theirs: &[u16]) -> u64 {
        ours.iter().zip(theirs).map(|(&a, &b)| u64::from(u32::from(a.abs_diff(b)).pow(2))).sum()
    }

    /// The moments of each 4x4 block along four rows. Samples lose `shift` bits, so that the sums fit 32.
    fn block_row(ours: &[u16], theirs: &[u16], shift: u32, columns: &mut [Vec<u32>; 4], blocks: &mut [Moments]) {
        let width = ours.len() / 4;
        let [sum_a, sum_b, squares, products] = columns.each_mut().map(|column| &mut column[..width]);
        let [ours, theirs] = [ours, theirs].map(|rows| [0, 1, 2, 3].map(|row| &rows[row * width..][..width]));
        for x in 0..width {
            let mut sums = [0; 4];
            for row in 0..4 {
                let (a, b) = (u32::from(ours[row][x] >> (shift & 15)), u32::from(theirs[row][x] >> (shift & 15)));
                sums = [sums[0] + a, sums[1] + b, sums[2] + a * a + b * b, sums[3] + a * b];
            }
            [sum_a[x], sum_b[x], squares[x], products[x]] = sums;
        }
        let columns = columns.each_ref().map(|column| &column.as_chunks::<4>().0[..blocks.len()]);
        for (n, block) in blocks.iter_mut().enumerate() {
            *block = columns.map(|column| f64::from(column[n].iter().sum::<u32>()));
        }
    }
}

fn similarity([sum_a, sum_b, squares, products]: Moments, count: f64, peak: f64) -> f64 {
    let (c1, c2) = (
        (0.01 * peak).powi(2) * count,
        (0.03 * peak).powi(2) * count * (count - 1.0).max(1.0),
    );
    let (means, cross) = (sum_a * sum_a + sum_b * sum_b, sum_a * sum_b);
    (2.0 * cross + c1) * (2.0 * (products * count - cross) + c2)
        / ((means + c1) * (squares * count - means + c2))
}

/// The mean squared error, with full scale at 1, and the mean SSIM over 8x8 windows that are four samples apart. A plane
/// too small for one such window is a single window.
pub(super) fn plane(ours: &[u16], theirs: &[u16], size: Size, bits: u8) -> [f64; 2] {
    let (width, count, peak) = (
        size.width as usize,
        ours.len() as f64,
        f64::from((1_u32 << bits) - 1),
    );
    let error = squared_error(ours, theirs) as f64 / count / (peak * peak);
    if size.width.min(size.height) < 8 {
        let pairs = || {
            ours.iter()
                .zip(theirs)
                .map(|(&a, &b)| (f64::from(a), f64::from(b)))
        };
        let moments = [
            |(a, _)| a,
            |(_, b)| b,
            |(a, b)| a * a + b * b,
            |(a, b)| a * b,
        ];
        return [
            error,
            similarity(
                moments.map(|term: fn((f64, f64)) -> f64| pairs().map(term).sum()),
                count,
                peak,
            ),
        ];
    }
    let shift = u32::from(bits.saturating_sub(13));
    let peak = peak / f64::from(1 << shift);
    let mut columns = [(); 4].map(|()| vec![0; width]);
    let [mut above, mut below] = [(); 2].map(|()| vec![[0.0; 4]; width / 4]);
    let (mut total, mut windows) = (0.0, 0);
    for (row, (ours, theirs)) in ours
        .chunks_exact(4 * width)
        .zip(theirs.chunks_exact(4 * width))
        .enumerate()
    {
        block_row(ours, theirs, shift, &mut columns, &mut below);
        for (above, below) in above.windows(2).zip(below.windows(2)).filter(|_| row > 0) {
            total += similarity(
                [0, 1, 2, 3].map(|n| above[0][n] + above[1][n] + below[0][n] + below[1][n]),
                64.0,
                peak,
            );
            windows += 1;
        }
        std::mem::swap(&mut above, &mut below);
    }
    [error, total / f64::from(windows)]
}
