//! NumPy's `.npy` format.

use syncview::infer::Number;

/// NumPy's letter for a type, which its name begins with, and the bytes of one number.
pub fn kind(number: Number) -> (char, usize) {
    (number.to_string().remove(0), number.bytes())
}

/// The start of a file with NumPy's letter for the type and the bytes of one number. The first axis is padded, so that
/// the header's length does not depend on it.
pub fn header((letter, bytes): (char, usize), shape: &[usize]) -> Vec<u8> {
    let order = if cfg!(target_endian = "big") {
        '>'
    } else {
        '<'
    };
    let side = |(axis, side): (usize, &usize)| {
        if axis == 0 {
            format!("{side:20},")
        } else {
            format!(" {side},")
        }
    };
    let sides: String = shape.iter().enumerate().map(side).collect();
    let text = format!(
        "{{'descr': '{order}{letter}{bytes}', 'fortran_order': False, 'shape': ({sides}), }}"
    );
    let length = (text.len() + 11).next_multiple_of(64) - 10;
    [
        b"\x93NUMPY\x01\x00".as_slice(),
        &(length as u16).to_le_bytes(),
        format!("{text:0$}\n", length - 1).as_bytes(),
    ]
    .concat()
}
