//! Depth pictures are scaled by nearest neighbour, against NumPy's indexing.

use crate::support::{CLOCKWISE, Folder};
use crate::tensors::numpy;

#[test]
fn a_batch_has_the_stored_value_under_each_pixels_centre() {
    const STORED: &str = "stored = np.random.default_rng(3).integers(0, 65536, (24, 36), np.uint16)
        under = lambda old, new: (2 * np.arange(new) + 1) * old // (2 * new)
        scaled = lambda x, w, h: x[under(x.shape[0], h)][:, under(x.shape[1], w)]";
    let folder = Folder::new();
    numpy(&folder, &format!("{STORED}\nstored.tofile('values')"));
    folder.ffmpeg("-f rawvideo -pix_fmt gray16le -s 36x24 -i values -c:v png a.mov");
    folder.orient("a.mov", CLOCKWISE, "turned.mov");
    folder.orient("a.mov", [-1, 0, 0, -1], "inverted.mov");

    for (words, expected) in [
        // Halving puts every centre on an edge.
        ("a.mov --size 18x12", "stored[1::2, 1::2]"),
        ("inverted.mov --size 18x12", "stored[-2::-2, -2::-2]"),
        (
            "a.mov --size 21x20 --resize bilinear",
            "np.pad(scaled(stored, 21, 14), [(3, 3), (0, 0)])",
        ),
        (
            "turned.mov --size 55x10 --fit stretch",
            "scaled(np.rot90(stored, -1), 55, 10)",
        ),
        (
            "inverted.mov --size 30x30 --fit crop",
            "scaled(np.rot90(stored, 2), 45, 30)[:, 7:37]",
        ),
    ] {
        folder.syncview(&format!("tensors {words} -y -o out"));
        let check = format!("assert (np.rint(out('video')[0, 0] * 65535.0) == {expected}).all()");
        numpy(&folder, &format!("{STORED}\n{check}, '{words}'"));
    }
}
