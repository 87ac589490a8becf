//! Halving and doubling of bytes, down and across in one pass. Their weights are whole 128ths, so nothing is rounded.

use super::resample::Rows;
use super::x86::{self, Level};

/// The taps across, which repeat after one output when halving and after two when doubling. Weights are 16384 for 1.
#[derive(Clone, Copy)]
pub(super) enum Ratio {
    Half([u16; 4]),
    /// How much later the odd outputs' taps start; then the even outputs' two weights, and the odd ones'.
    Double(usize, [u16; 4]),
}

/// Where a doubling finds its taps.
#[derive(Clone, Copy)]
pub(super) struct Doubling {
    /// The bytes from one sample to the next, 1 or 2.
    pub step: usize,
    pub later: usize,
}

/// One output row's source.
pub(super) struct Job<'a, 'b> {
    pub rows: Rows<'a>,
    /// The source's samples across, and the first output's first tap among them.
    pub length: i64,
    pub first: i64,
    /// The source row of each tap down.
    pub row: &'b dyn Fn(usize) -> usize,
    /// Their weights, 32768 for 1.
    pub down: &'b [u16],
}

impl<'a> Job<'a, '_> {
    /// Writes the row, or returns false if it is not of this kind or the CPU has no kernel for it.
    pub fn run(&self, ratio: Ratio, out: &mut [u16]) -> bool {
        let Some(step) = self
            .rows
            .byte_step()
            .filter(|_| x86::level() > Level::Portable)
        else {
            return false;
        };
        let done = match ratio {
            Ratio::Half(across) if step == 1 => {
                self.taps(across).and_then(|rows| self.halve(rows, out))
            }
            Ratio::Double(later, across) if step <= 2 => self
                .taps(across)
                .and_then(|rows| self.double(rows, Doubling { step, later }, out)),
            _ => None,
        };
        done.is_some()
    }

    /// Each source row with its weights. Those are negated, since a signed byte holds -128 and not 128.
    fn taps<const N: usize>(&self, across: [u16; 4]) -> Option<[(&'a [u8], [i8; 4]); N]> {
        let product = |n: usize, weight: u16| {
            u32::from(self.down.get(n).copied().unwrap_or(0)) * u32::from(weight)
        };
        let is_whole = (0..N).all(|n| {
            across
                .iter()
                .all(|&weight| product(n, weight) % (1 << 22) == 0)
        });
        let tap = |n: usize| {
            let weights = across.map(|weight| ((product(n, weight) >> 22) as i8).wrapping_neg());
            (
                self.rows.bytes((self.row)(n.min(self.down.len() - 1))),
                weights,
            )
        };
        (self.down.len() <= N && is_whole).then(|| std::array::from_fn(tap))
    }

    /// One output, from these of each row's weights, with the picture's edges repeated.
    fn one(
        &self,
        rows: &[(&[u8], [i8; 4])],
        step: usize,
        start: i64,
        taps: std::ops::Range<usize>,
    ) -> u16 {
        let mut sum = 0;
        for (x, tap) in (start..).zip(taps) {
            let at = x.clamp(0, self.length - 1) as usize * step;
            rows.iter()
                .for_each(|(row, weights)| sum -= i32::from(row[at]) * i32::from(weights[tap]));
        }
        sum as u16
    }

    fn halve(&self, rows: [(&[u8], [i8; 4]); 4], out: &mut [u16]) -> Option<()> {
        let from = (-self.first).max(0).unsigned_abs().div_ceil(2) as usize;
        let to = usize::try_from((self.length - 2 - self.first) / 2)
            .ok()?
            .min(out.len());
        let start = (self.first + 2 * from as i64) as usize;
        let inner = out.get_mut(from..to).filter(|inner| !inner.is_empty())?;
        let done = x86::halve_bytes(rows.map(|(row, weights)| (&row[start..], weights)), inner);
        for x in (0..from)
            .chain(from + done..out.len())
            .take_while(|_| done > 0)
        {
            out[x] = self.one(&rows, 1, self.first + 2 * x as i64, 0..4);
        }
        (done > 0).then_some(())
    }

    fn double(&self, rows: [(&[u8], [i8; 4]); 2], how: Doubling, out: &mut [u16]) -> Option<()> {
        let from = 2 * (-self.first).max(0) as usize;
        let to = usize::try_from(2 * (self.length - 1 - how.later as i64 - self.first))
            .ok()?
            .min(out.len());
        let start = self.first.max(0) as usize * how.step;
        let inner = out.get_mut(from..to).filter(|inner| !inner.is_empty())?;
        let done = x86::double_bytes(
            rows.map(|(row, weights)| (&row[start..], weights)),
            how,
            inner,
        );
        for x in (0..from)
            .chain(from + done..out.len())
            .take_while(|_| done > 0)
        {
            let (start, odd) = (self.first + (x / 2 + x % 2 * how.later) as i64, 2 * (x % 2));
            out[x] = self.one(&rows, how.step, start, odd..odd + 2);
        }
        (done > 0).then_some(())
    }
}
