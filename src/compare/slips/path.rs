//! One explanation of an input so far: which of the reference's frames each of its own is.

use std::rc::Rc;

/// Costs that differ by less than this are level.
const LEVEL: f64 = 1e-9;

/// What a path does between two slips.
#[derive(Debug, Clone, Copy)]
pub(super) enum Course {
    /// It keeps this many frames ahead of the expected ones.
    Ahead(i64),
    /// It stays on this frame.
    Frozen(i64),
}

/// A stretch that a slip has ended. Paths share those that they have in common.
struct Stretch {
    course: Course,
    /// How many of the input's frames come before the slip.
    end: usize,
    earlier: Option<Rc<Stretch>>,
}

impl Drop for Stretch {
    /// Frees a long chain in a loop, where recursion would overflow the stack.
    fn drop(&mut self) {
        let mut earlier = self.earlier.take();
        while let Some(mut stretch) = earlier.and_then(Rc::into_inner) {
            earlier = stretch.earlier.take();
        }
    }
}

/// The cost and the past of an explanation. Whoever keeps it knows its present course.
#[derive(Clone)]
pub(super) struct Path {
    pub cost: f64,
    past: Option<Rc<Stretch>>,
}

impl Path {
    pub fn new(cost: f64) -> Self {
        Self { cost, past: None }
    }

    /// This path, leaving its `course` after `end` frames.
    pub fn slipping(&self, course: Course, end: usize) -> Self {
        let earlier = self.past.clone();
        let stretch = Stretch {
            course,
            end,
            earlier,
        };
        Self {
            cost: self.cost,
            past: Some(Rc::new(stretch)),
        }
    }

    /// Becomes the other at a further cost, if that is cheaper. Where they are level it stays, so
    /// that a slip in a still picture is put at the first frame that it can be at.
    pub fn take_if_cheaper(&mut self, other: &Self, penalty: f64) {
        if other.cost + penalty < self.cost - LEVEL {
            self.cost = other.cost + penalty;
            self.past.clone_from(&other.past);
        }
    }

    /// How many of the input's frames come before the last slip.
    pub fn last_slip(&self) -> usize {
        self.past.as_ref().map_or(0, |stretch| stretch.end)
    }

    /// How far ahead of each expected frame it is, if its present course is this one.
    pub fn leads(&self, mut course: Course, expected: &[i64]) -> Vec<i64> {
        let mut leads = vec![0; expected.len()];
        let mut past = self.past.as_deref();
        for position in (0..expected.len()).rev() {
            while let Some(stretch) = past.filter(|stretch| position < stretch.end) {
                course = stretch.course;
                past = stretch.earlier.as_deref();
            }
            leads[position] = match course {
                Course::Ahead(lead) => lead,
                Course::Frozen(frame) => frame - expected[position],
            };
        }
        leads
    }
}
