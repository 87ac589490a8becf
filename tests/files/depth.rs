//! Depth pictures are scaled by nearest neighbour, against NumPy's indexing.

use crate::support::{CLOCKWISE, Folder};

#[test]
fn depth_keeps_its_stored_values_beside_colour_that_is_normalised() {
    let folder = Folder::new();
    folder.levels(51..52, "colour.mkv");
    const STORED: &str = "integers = np.arange(24, dtype='<u2').reshape(4, 6) * 2801
        floats = (integers / -77).astype('<f4')
        floats[0, :2] = np.nan, np.inf";
    // FFmpeg 5 reads such a file from its top row, and later versions from its bottom one.
    folder.numpy(&format!(
        "{STORED}
        integers.tofile('values')
        open('float.pfm', 'wb').write(b'Pf\\n6 8\\n-1.0\\n' + np.r_[floats, floats[::-1]].tobytes())"
    ));
    folder.ffmpeg("-f rawvideo -pix_fmt gray16le -s 6x4 -i values depth.png");

    folder.syncview(
        "tensors colour.mkv depth.png depth.png float.pfm --mean 0.1,0.2,0.3 --dtype 1=u16 \
         --channels 2=depth --std 2=1000 --channels 3=depth -o out",
    );
    folder.numpy(&format!(
        "{STORED}
        assert np.allclose(out('video')[0, 0, :, 0, 0], [0.1, 0, -0.1], atol=1e-3)
        assert out('input1').dtype == np.uint16 and np.array_equal(out('input1'), [[integers]])
        assert np.allclose(out('input2'), [[integers / 1000]], rtol=1e-6)
        assert np.array_equal(out('input3')[0, 0, :4], floats, equal_nan=True)"
    ));
}

#[test]
fn a_batch_has_the_stored_value_under_each_pixels_centre() {
    const STORED: &str = "stored = np.random.default_rng(3).integers(0, 65536, (24, 36), np.uint16)
        under = lambda old, new: (2 * np.arange(new) + 1) * old // (2 * new)
        scaled = lambda x, w, h: x[under(x.shape[0], h)][:, under(x.shape[1], w)]";
    let folder = Folder::new();
    folder.numpy(&format!("{STORED}\nstored.tofile('values')"));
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
        folder.numpy(&format!("{STORED}\n{check}, '{words}'"));
    }
}

#[test]
fn depth_that_is_lost_is_warned_of() {
    let folder = Folder::new();
    folder.write("m.pfm", [&b"Pf\n16 16\n-1.0\n"[..], &[64; 1024]].concat());
    folder.write("mm.pgm", [&b"P5\n16 16\n65535\n"[..], &[9; 512]].concat());
    for (words, is_lost) in [
        ("m.pfm -o a.png", true),
        ("lerobot m.pfm --task pick -o floats", true),
        ("lerobot mm.pgm --task pick -o integers", true),
        ("tensors m.pfm -y -o out", true),
        ("tensors mm.pgm --dtype u8 -y -o out", true),
        ("tensors mm.pgm -y -o out", false),
        ("tensors m.pfm --channels 0=depth -y -o out", false),
        (
            "tensors mm.pgm --dtype u8 --channels 0=depth -y -o out",
            false,
        ),
    ] {
        let report = folder.report(&format!("{words} --backend cpu"));
        assert_eq!(report.contains("is depth"), is_lost, "{words}: {report}");
    }
}
