//! DETRs with one output for their queries' logits and one for their boxes.

use super::{BOX_LENGTH, Candidate, Head, MAX_SHARE, best_class, edges_around};
use crate::Size;
use crate::infer::prediction::OutputPart;
use crate::infer::scores::{sigmoid, softmax};

#[derive(Clone, Copy)]
pub(in crate::infer) struct Queries<'a> {
    /// Either kind of DETR.
    pub head: Head,
    logits: OutputPart<'a>,
    boxes: OutputPart<'a>,
    picture_size: Size,
}

impl<'a> Queries<'a> {
    /// Finds the two outputs by their names, or else as the only ones of their shapes.
    pub fn find(head: Head, parts: &[OutputPart<'a>], picture_size: Size) -> Option<Self> {
        let boxes = only(parts, ["pred_boxes", "box"], |part| {
            matches!(part.shape, [_, BOX_LENGTH])
        })?;
        let logits = only(parts, ["logits", "logit"], |part| {
            part.name != boxes.name
                && matches!(*part.shape, [count, (1..)] if count == boxes.shape[0])
        })?;
        let queries = Self {
            head,
            logits,
            boxes,
            picture_size,
        };
        (queries.class_count() > 0).then_some(queries)
    }

    fn logit_count(&self) -> usize {
        self.logits.shape[1]
    }

    /// How many classes of object there are.
    pub fn class_count(&self) -> usize {
        self.logit_count() - usize::from(self.head == Head::Detr)
    }

    /// Whether the numbers are as this kind of DETR gives them.
    ///
    /// Most queries find nothing. The first DETR says so with its last class, and the others with
    /// logits that are all negative.
    pub fn is_borne_out(&self) -> bool {
        let last = self.logit_count() - 1;
        let finds_nothing = |query: &&[f32]| {
            let (class, logit) = best_class(query.iter().copied());
            match self.head {
                Head::Detr => class == last,
                _ => logit < 0.0 && (class < last || last == 0),
            }
        };
        let logits = self.logits.floats();
        let empty_count = logits.chunks(last + 1).filter(finds_nothing).count();
        2 * empty_count > self.logits.shape[0] && self.has_boxes_in_range()
    }

    /// Whether the boxes are shares of the picture, and not in pixels.
    pub fn has_boxes_in_range(&self) -> bool {
        let boxes = self.boxes.floats();
        !boxes.iter().any(|&number| number > MAX_SHARE)
    }

    pub fn candidates(&self, threshold: f32) -> Vec<Candidate> {
        let boxes = self.boxes.floats();
        let (boxes, _) = boxes.as_chunks();
        let mut logits = self.logits.floats().into_owned();

        let mut candidates = Vec::new();
        for (index, query) in logits.chunks_mut(self.logit_count()).enumerate() {
            let mut propose = |(class, score): (usize, f32)| {
                if score >= threshold {
                    candidates.push(Candidate {
                        index,
                        class,
                        score,
                        edges: edges_around(boxes[index], self.picture_size),
                        angle: None,
                    });
                }
            };
            if self.head == Head::Detr {
                // The last class, which is no object, takes its share and is then left out.
                softmax(query);
                propose(best_class(query[..self.class_count()].iter().copied()));
            } else {
                // Each class is judged on its own, so a box may be of several.
                let scores = query.iter().copied().map(sigmoid);
                scores.enumerate().for_each(propose);
            }
        }

        // The makers keep as many boxes as there are queries.
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates.truncate(boxes.len());
        candidates
    }
}

/// Of the outputs that have some form, the one with this name, or else the only one with this word
/// in its name, or else the only one.
fn only<'a>(
    parts: &[OutputPart<'a>],
    [name, word]: [&str; 2],
    has_form: impl Fn(&OutputPart) -> bool,
) -> Option<OutputPart<'a>> {
    let tests: [&dyn Fn(&str) -> bool; 3] = [&|it| it == name, &|it| it.contains(word), &|_| true];
    tests.into_iter().find_map(|test| {
        let mut passing = parts
            .iter()
            .filter(|part| has_form(part) && test(part.name));
        passing.next().filter(|_| passing.next().is_none()).copied()
    })
}
