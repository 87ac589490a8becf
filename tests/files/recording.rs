//! A recording gives any set as playing gives it, and reads little for that.
//!
//! Every file and rule that `seeking` tries goes through [`check_recording`] too.

use syncview::batch::BatchOptions;
use syncview::output::{Job, SetArrays};
use syncview::{
    ErrorKind, Input, Length, Sampling, SavedIndex, Session, SessionBuilder, Size, Time,
};

use crate::seeking::{SeenSet, see};
use crate::support::{Folder, H264};

/// Asks for sets alone, in scattered groups and in runs, and compares them with those played.
pub fn check_recording(name: &str, builder: SessionBuilder, played: &[SeenSet], requests: usize) {
    let mut recording = builder.open_recording().unwrap();
    assert_eq!(recording.len(), played.len(), "{name}");

    let mut rng = fastrand::Rng::with_seed(11);
    let mut position = played.len() - 1;
    for _ in 0..requests {
        let mut positions = vec![position];
        for _ in 1..rng.usize(..4) {
            positions.push((position + rng.usize(..8)).min(played.len() - 1));
        }
        let sets = recording.get_many(&positions);
        let sets = sets.unwrap_or_else(|error| panic!("{name}, sets {positions:?}: {error}"));
        for (set, &position) in sets.into_iter().zip(&positions) {
            assert_eq!(see(Ok(set)), played[position], "{name}, sets {positions:?}");
        }
        let step = if rng.bool() { 3 } else { played.len() };
        position = (position + rng.usize(..step)) % played.len();
    }
}

/// What this thread has read so far.
pub fn bytes_read() -> u64 {
    let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
    counts.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn file_bytes(folder: &Folder, name: &str) -> u64 {
    folder.path(name).metadata().unwrap().len()
}

/// Five minutes with B-frames, in which frame n shows the number n % 100.
fn long_clip(folder: &Folder, name: &str) {
    // Filling the rate gives the packets an ordinary size beside the file's tables.
    let filled = "-b:v 600k -maxrate 600k -bufsize 600k -x264-params nal-hrd=cbr";
    let options = format!("-c:v libx264 -pix_fmt yuv420p -g 25 -bf 2 {filled} short.ts");
    folder.clip(0..100, "25", &options);
    folder.ffmpeg("-i short.ts -c copy short.mp4");
    folder.ffmpeg(&format!("-stream_loop 74 -i short.mp4 -c copy {name}"));
}

fn number_shown(set: syncview::Result<syncview::FrameSet>) -> Option<u32> {
    see(set).frames[0].as_ref()?.number_in_pixels
}

#[test]
fn the_last_set_of_a_long_mp4_takes_little_reading() {
    let folder = Folder::new();
    long_clip(&folder, "long.mp4");
    // Here an edit list leaves out the first frames, in mid-group.
    folder.ffmpeg("-ss 5.4 -i long.mp4 -c copy cut.mov");

    for (name, frames) in [("long.mp4", 7500), ("cut.mov", 7500 - 135)] {
        let before = bytes_read();
        let builder = Session::builder().input(folder.path(name));
        let mut recording = builder.open_recording().unwrap();
        assert_eq!(recording.len(), frames, "{name}");
        assert_eq!(number_shown(recording.get(frames - 1)), Some(99), "{name}");
        assert_eq!(number_shown(recording.get(frames - 3050)), Some(50));
        let read = bytes_read() - before;
        assert!(read < file_bytes(&folder, name) / 20, "{name}: {read}");
    }
}

#[test]
fn a_saved_index_spares_reading_the_file_again() {
    let folder = Folder::new();
    long_clip(&folder, "long.mkv");
    let builder = Session::builder().input(folder.path("long.mkv"));
    let stored = builder
        .clone()
        .open_recording()
        .unwrap()
        .saved_index()
        .to_bytes();

    let before = bytes_read();
    let index = SavedIndex::from_bytes(&stored).unwrap();
    let mut recording = builder.saved_index(index).open_recording().unwrap();
    assert_eq!(recording.len(), 7500);
    assert_eq!(number_shown(recording.get(7342)), Some(42));
    assert!(bytes_read() - before < file_bytes(&folder, "long.mkv") / 20);

    let of_later_release = br#"{"syncview_index":999,"contents":"anything"}"#;
    assert!(SavedIndex::from_bytes(of_later_release).is_ok());
    assert!(SavedIndex::from_bytes(&stored[..100]).is_err());
}

#[test]
fn a_short_duration_reads_only_the_start() {
    let folder = Folder::new();
    long_clip(&folder, "long.mkv");
    let builder = Session::builder().input(folder.path("long.mkv"));
    let builder = builder.duration(Length::Frames(10));
    let session = builder.clone().open().unwrap();

    let before = bytes_read();
    let span = session.span().unwrap();
    assert_eq!(span, Some((Time::ZERO, Time::from_millis(400))));

    // So does working out the room that complete sets take.
    let complete = builder.complete(true).tolerance(Time::from_millis(5));
    let options = |_: &Session| BatchOptions::new(Size::new(8, 8));
    let arrays = SetArrays::open(&Job::new(folder.path("out")), complete, options);
    assert_eq!(arrays.unwrap().unwrap().expected_sets(), Some(10));
    assert!(bytes_read() - before < file_bytes(&folder, "long.mkv") / 20);
}

#[test]
fn no_packet_after_a_frame_is_read_and_a_run_reads_each_once() {
    // Each packet is noise, and far larger than what FFmpeg reads ahead.
    let folder = Folder::new();
    let noise = "-f lavfi -i nullsrc=s=640x480:d=0.96,geq=random(1)*255:128:128";
    let encoding = "-c:v libx264 -preset ultrafast -qp 20 -g 12 -bf 2 \
                    -x264-params b-adapt=0:ipratio=1:pbratio=1";
    folder.ffmpeg(&format!("{noise} {encoding} a.mp4"));
    let packet_bytes = file_bytes(&folder, "a.mp4") as f64 / 24.0;

    let builder = Session::builder().input(folder.path("a.mp4"));
    let mut recording = builder.open_recording().unwrap();
    let mut packets_for = |positions: std::ops::Range<usize>| {
        let before = bytes_read();
        for position in positions {
            recording.get(position).unwrap();
        }
        ((bytes_read() - before) as f64 / packet_bytes).round()
    };
    assert_eq!(packets_for(12..13), 1.0);
    // That is a P-frame, which is stored just after its keyframe.
    assert_eq!(packets_for(3..4), 2.0);
    assert!(packets_for(0..24) <= 26.0);
}

#[test]
fn tables_are_sampled_as_in_a_session() {
    let folder = Folder::new();
    folder.clip(0..30, "25", &format!("{H264} a.mp4"));
    // Some rows share their time.
    let rows: Vec<_> = (0..200).map(|n| format!("{},{n}", n / 2 * 13)).collect();
    folder.write("b.csv", format!("time_ms,value\n{}", rows.join("\n")));

    for sampling in [Sampling::Hold, Sampling::Linear, Sampling::Window(5)] {
        for lead in [0, 1] {
            let table = Input::new(folder.path("b.csv")).sample(sampling);
            let builder = Session::builder().input(folder.path("a.mp4"));
            let builder = builder
                .input(table.offset(Time::from_millis(50)))
                .lead(lead);
            let table_slot = |set: syncview::Result<syncview::FrameSet>| {
                let slot = set.unwrap().slots.remove(1);
                let values = slot
                    .value()
                    .map(|it| it.tensor().unwrap().values().to_vec());
                (slot.state, slot.skew, values)
            };

            let played: Vec<_> = builder.clone().open().unwrap().map(table_slot).collect();
            let mut recording = builder.open_recording().unwrap();
            assert_eq!(recording.len(), played.len());
            for (position, expected) in played.iter().enumerate().rev() {
                let found = table_slot(recording.get(position));
                assert_eq!(found, *expected, "{sampling}, lead {lead}, {position}");
            }
        }
    }
}

#[test]
fn sets_are_found_by_number_and_time_and_what_cannot_be_asked_is_refused() {
    let folder = Folder::new();
    folder.clip(0..30, "25", &format!("{H264} a.mp4"));
    let builder = Session::builder().input(folder.path("a.mp4"));
    let mut recording = builder.start(Length::Frames(10)).open_recording().unwrap();
    assert_eq!([9, 12].map(|it| recording.position_of(it)), [None, Some(2)]);
    let at = |millis| recording.position_at(Time::from_millis(millis));
    assert_eq!([399, 400, 479].map(at), [None, Some(0), Some(1)]);
    assert_eq!(recording.outline(2).unwrap().number, 12);
    assert_eq!(recording.get(20).unwrap_err().kind(), ErrorKind::Usage);

    folder.run("mkfifo", "pipe");
    let piped = Session::builder()
        .input(folder.path("pipe"))
        .open_recording();
    assert!(piped.unwrap_err().to_string().contains("is a pipe"));
}
