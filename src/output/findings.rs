//! Classes and detections as JSON.

use std::io::{self, Write};

use super::json::{write_list, write_value};
use crate::infer::{Class, Detection};

pub(super) fn write_class(out: &mut Vec<u8>, class: &Class) -> io::Result<()> {
    out.push(b'{');
    if let Some(input) = class.input {
        write!(out, r#""input":{input},"#)?;
    }
    let label = class.has_names.then_some(&class.label);
    write_score(out, class.class, label, class.score)?;
    out.push(b'}');
    Ok(())
}

pub(super) fn write_detection(out: &mut Vec<u8>, detection: &Detection) -> io::Result<()> {
    write!(out, r#"{{"input":{},"#, detection.input)?;
    let label = detection.has_names.then_some(&detection.label);
    write_score(out, detection.class, label, detection.score)?;

    let [left, top, right, bottom] = detection.edges;
    write!(out, r#","box":[{left:.2},{top:.2},{right:.2},{bottom:.2}]"#)?;
    if let Some(corners) = detection.corners {
        out.extend_from_slice(br#","corners":"#);
        write_list(out, corners, |out, [x, y]| write!(out, "[{x:.2},{y:.2}]"))?;
    }
    if !detection.keypoints.is_empty() {
        out.extend_from_slice(br#","keypoints":"#);
        write_list(out, &detection.keypoints, |out, keypoint| {
            let [x, y] = keypoint.position;
            write!(out, "[{x:.2},{y:.2},")?;
            write_value(out, &keypoint.score)?;
            write!(out, "]")
        })?;
    }
    if let Some(mask) = &detection.mask {
        let (height, width) = (mask.size.height, mask.size.width);
        write!(out, r#","mask":{{"size":[{height},{width}],"counts":"#)?;
        write_value(out, &mask.counts)?;
        out.push(b'}');
    }
    out.push(b'}');
    Ok(())
}

/// Writes the fields that classes and detections share.
///
/// Where any class has a name, all have a `label`, which is null for those without.
fn write_score(
    out: &mut Vec<u8>,
    class: usize,
    label: Option<&Option<String>>,
    score: f32,
) -> io::Result<()> {
    write!(out, r#""class":{class},"#)?;
    if let Some(label) = label {
        out.extend_from_slice(br#""label":"#);
        write_value(out, label)?;
        out.push(b',');
    }
    out.extend_from_slice(br#""score":"#);
    write_value(out, &score)
}
