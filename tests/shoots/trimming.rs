//! `syncview trim`.

use std::process::Stdio;

use crate::support::{Folder, Running, SYNCVIEW, eventually};
use crate::{assert_has_scene, film, runs, samples, shown, with_scene};

fn names_in(folder: &Folder, name: &str) -> Vec<String> {
    let entries = folder.path(name).read_dir().unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn every_file_begins_at_one_instant_and_is_equally_long() {
    let folder = with_scene(3);
    film(&folder, 0..30, "a/1.mov");
    film(&folder, 35..70, "a/2.mov");
    film(&folder, 10..60, "b.mov");
    let rows = (0..300).map(|row| format!("{},{row}\n", f64::from(row) / 100.0));
    folder.write(
        "imu.tsv",
        format!("time,x\n{}", String::from_iter(rows)).replace(',', "\t"),
    );
    folder.syncview("trim a b.mov scene.wav imu.tsv --place 0=1:1.4 --offset 1=10f -o out");

    assert_eq!(
        names_in(&folder, "out"),
        ["0-a.mp4", "1-b.mov", "2-scene.wav", "3-imu.csv"]
    );
    assert_eq!(
        shown(&folder, "out/0-a.mp4"),
        runs(&[(10..30, 5), (35..60, 0)])
    );
    assert_eq!(shown(&folder, "out/1-b.mov"), runs(&[(10..60, 0)]));
    assert_has_scene(&folder, "out/0-a.mp4", 1.1..1.9, -0.4);
    assert_has_scene(&folder, "out/1-b.mov", 0.1..1.9, -0.4);
    assert!(samples(&folder, "out/2-scene.wav") == samples(&folder, "scene.wav")[6400..38_400]);

    let table = folder.text("out/3-imu.csv");
    let values = table
        .lines()
        .skip(1)
        .map(|it| it.rsplit(',').next().unwrap().parse().unwrap());
    assert_eq!(
        values.collect::<Vec<u32>>(),
        Vec::from_iter((40..240).step_by(4))
    );
}

#[test]
fn a_recorders_channels_and_bits_are_kept() {
    let folder = with_scene(1);
    film(&folder, 0..10, "a.mov");
    let channels = "aevalsrc=random(0)-0.5|sin(t*999)|t|-t:s=96000:d=1";
    folder.ffmpeg(&format!("-f lavfi -i {channels} -c:a pcm_s24le four.wav"));
    folder.syncview("trim a.mov four.wav --offset 0=0.2 --encoder ffv1 -o out");
    let raw = |words: &str| folder.ffmpeg(&format!("{words} -f s24le -"));
    assert!(raw("-i out/1-four.wav") == raw("-i four.wav -af atrim=0.2:0.6"));
    let format = folder.ffprobe("out/1-four.wav", "stream=codec_name,sample_rate,channels");
    assert_eq!(format, "pcm_s24le,96000,4");
}

#[test]
fn a_failure_leaves_nothing_and_no_input_is_replaced() {
    let folder = with_scene(1);
    film(&folder, 0..5, "a.mov");
    film(&folder, 0..5, "1-a.mov");
    let before = folder.names();

    let message = folder.failure("trim a.mov a.mov --offset 1=9 -o out", 1);
    assert!(
        message.contains("never all run at the same time"),
        "{message}"
    );
    let message = folder.failure("trim 1-a.mov a.mov -y -o .", 1);
    assert!(message.contains("is also an input"), "{message}");
    assert_eq!(folder.names(), before);
}

#[test]
fn an_interrupted_run_leaves_nothing() {
    let folder = Folder::new();
    // The pipe stays open, so the run cannot end by itself.
    let frames =
        folder.ffmpeg("-f lavfi -i testsrc=s=32x32:d=8 -pix_fmt yuv420p -f yuv4mpegpipe -");
    let mut command = folder.command(SYNCVIEW, "trim - -o out");
    let mut program = Running::start(command.stdin(Stdio::piped()));
    let mut pipe = program.0.stdin.take().unwrap();
    std::io::Write::write_all(&mut pipe, &frames).unwrap();
    eventually("a hidden file", || {
        let has_begun = folder
            .path("out")
            .read_dir()
            .is_ok_and(|mut it| it.next().is_some());
        has_begun.then_some(()).ok_or_else(String::new)
    });

    program.signal("INT");
    assert_eq!(program.status(), Some(130));
    assert_eq!(folder.names(), [""; 0]);
}
