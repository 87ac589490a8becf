//! Whatever is damaged, a frame has one number however it is reached, and none is lost in silence.

use std::ops::Range;

use syncview::sync::Match;
use syncview::{Session, SessionBuilder};

use crate::seeking::{SeenSet, see};
use crate::support::{Folder, H264};

const FRAMES: u32 = 96;
/// Damage begins in one of these packets, so that the headers and any index are spared.
const DAMAGED_PACKETS: Range<usize> = 13..56;
/// Every codec here has recovered by this frame.
const FIRST_RECOVERED: u32 = 88;
const MAX_DAMAGED_BYTES: usize = 4096;
const TRANSPORT_PACKET_BYTES: usize = 188;

/// A name, and FFmpeg's options. `{h264}` stands for those of ordinary H.264.
type Shape = (&'static str, &'static str);

const CLOSED: Shape = ("closed", "{h264} -x264-params b-adapt=0");
const OPEN: Shape = ("open", "{h264} -x264-params open-gop=1:b-adapt=0");
const REFRESH: Shape = ("refresh", "{h264} -x264-params intra-refresh=1:b-adapt=0");
const FORWARD: Shape = ("forward", "{h264} -bf 0");
const HEVC: Shape = (
    "hevc",
    "-c:v libx265 -preset ultrafast -pix_fmt yuv420p \
     -x265-params keyint=12:pools=1:frame-threads=1:log-level=none",
);
const MPEG2: Shape = ("mpeg2", "-c:v mpeg2video -q:v 6 -bf 2");
const MPEG4: Shape = ("mpeg4", "-c:v mpeg4 -q:v 6 -bf 2");
const VP9: Shape = ("vp9", "-c:v libvpx-vp9 -deadline realtime -pix_fmt yuv420p");
const JPEG: Shape = ("jpeg", "-c:v mjpeg -q:v 9 -pix_fmt yuvj420p");
/// As written to a pipe.
const UNINDEXED: Shape = ("unindexed", "-c:v mjpeg -pix_fmt yuvj420p -seekable 0");

#[derive(Debug, Clone, Copy)]
enum Harm {
    ZeroedKeyframe,
    ZeroedPacket,
    ZeroedBlock,
    Noise,
    /// Whole packets of a transport stream are gone, as after a bad network.
    DroppedPackets,
}

struct StoredPacket {
    bytes: Range<usize>,
    is_key: bool,
}

/// A file as it was written.
struct Original {
    name: String,
    packets: Vec<StoredPacket>,
}

impl Original {
    fn encode(folder: &Folder, (shape, options): Shape, container: &str) -> Self {
        let name = format!("{shape}.{container}");
        let options = options.replace("{h264}", H264);
        // Grain makes the packets about as large as a block of damage.
        let common = "-vf noise=alls=14:allf=t -threads 1 -g 12 -sc_threshold 0";
        folder.clip(0..FRAMES, "30", &format!("{common} {options} {name}"));

        let parse = |line: &str| {
            let mut fields = line.split(',');
            let size: usize = fields.next()?.parse().ok()?;
            let start: usize = fields.next()?.parse().ok()?;
            Some(StoredPacket {
                bytes: start..start + size,
                is_key: fields.next()?.contains('K'),
            })
        };
        let listed = folder.ffprobe(&name, "packet=size,pos,flags");
        let packets = listed.lines().filter_map(parse).collect();
        Self { name, packets }
    }

    fn harms(&self) -> Vec<Harm> {
        let mut harms = vec![
            Harm::ZeroedKeyframe,
            Harm::ZeroedPacket,
            Harm::ZeroedBlock,
            Harm::Noise,
        ];
        if self.name.ends_with(".ts") {
            harms.push(Harm::DroppedPackets);
        }
        harms
    }

    /// Writes a damaged copy, and returns its name.
    fn spoil(&self, folder: &Folder, harm: Harm, rng: &mut fastrand::Rng) -> String {
        let mut candidates: Vec<_> = self.packets[DAMAGED_PACKETS].iter().collect();
        if matches!(harm, Harm::ZeroedKeyframe) {
            candidates.retain(|packet| packet.is_key);
        }
        let packet = rng.choice(candidates).unwrap().bytes.clone();
        let limit = self.packets[DAMAGED_PACKETS.end + 4].bytes.start;
        let start = rng.usize(packet.clone());
        let block = start..limit.min(start + rng.usize(1..=MAX_DAMAGED_BYTES));

        let mut bytes = folder.read(&self.name);
        match harm {
            Harm::ZeroedKeyframe | Harm::ZeroedPacket => bytes[packet].fill(0),
            Harm::ZeroedBlock => bytes[block].fill(0),
            Harm::Noise => rng.fill(&mut bytes[block]),
            Harm::DroppedPackets => {
                let boundary = |byte: usize| byte.next_multiple_of(TRANSPORT_PACKET_BYTES);
                bytes.drain(boundary(block.start)..boundary(block.end));
            }
        }
        let name = format!("bad-{}", self.name);
        folder.write(&name, bytes);
        name
    }
}

/// Sets without their pixels, since how damage is hidden can depend on where decoding began.
fn without_pixels(sets: impl Iterator<Item = SeenSet>) -> Vec<SeenSet> {
    let mut sets: Vec<_> = sets.collect();
    for frame in sets.iter_mut().flat_map(|set| &mut set.frames).flatten() {
        frame.number_in_pixels = None;
    }
    sets
}

fn play(builder: SessionBuilder) -> Vec<SeenSet> {
    without_pixels(builder.open().unwrap().map(see))
}

fn play_in_shards(builder: &SessionBuilder) -> Vec<SeenSet> {
    const SHARDS: usize = 3;
    let play_shard = |index| play(builder.clone().shard(index, SHARDS));
    (0..SHARDS).flat_map(play_shard).collect()
}

fn expect_same(how: &str, played: &[SeenSet], other: &[SeenSet]) -> Result<(), String> {
    let mut places = 0..played.len().max(other.len());
    match places.find(|&place| played.get(place) != other.get(place)) {
        Some(place) => {
            let (played, other) = (played.get(place), other.get(place));
            Err(format!("played {played:?}, {how} {other:?}"))
        }
        None => Ok(()),
    }
}

fn check_losses_are_counted(builder: SessionBuilder) -> Result<(), String> {
    let mut session = builder.lead(0).open().unwrap();
    let sets: Vec<_> = session.by_ref().map(see).collect();
    let (delivered, lost) = (sets.len() as u64, session.lost_frames(0));
    if delivered + lost != u64::from(FRAMES) {
        return Err(format!("{delivered} frames delivered, and {lost} lost"));
    }

    for set in &sets {
        let written_there = (set.time.as_secs_f64() * 30.0).round() as u32;
        let shown = set.frames[0].as_ref().unwrap().number_in_pixels;
        if written_there >= FIRST_RECOVERED && shown != Some(written_there) {
            return Err(format!("frame {written_there} was written at {set:?}"));
        }
    }
    Ok(())
}

fn check_seeks_agree(builder: SessionBuilder, rng: &mut fastrand::Rng) -> Result<(), String> {
    const SEEKS: usize = 10;
    const SETS_AFTER_A_SEEK: usize = 4;
    const SPARSE_STEP: usize = 5;

    let played = play(builder.clone());
    let mut session = builder.clone().open().unwrap();
    for _ in 0..SEEKS {
        let place = rng.usize(..played.len());
        session.seek(played[place].time).unwrap();
        let sought = without_pixels(session.by_ref().take(SETS_AFTER_A_SEEK).map(see));
        let end = played.len().min(place + SETS_AFTER_A_SEEK);
        expect_same("sought", &played[place..end], &sought)?;
    }

    expect_same("sharded", &played, &play_in_shards(&builder))?;
    let unique = builder.clone().unique();
    expect_same("unique", &play(unique.clone()), &play_in_shards(&unique))?;

    // By this rule the frame that a set takes does not depend on the rate of the sets.
    let builder = builder.matching(Match::Previous);
    let played = play(builder.clone());
    let sparse = play(builder.fps("6".parse().unwrap()));
    for (played, sparse) in played.iter().step_by(SPARSE_STEP).zip(&sparse) {
        if played.frames != sparse.frames {
            return Err(format!("played {played:?}, sparse {sparse:?}"));
        }
    }
    Ok(())
}

/// Does each kind of harm this many times to each shape, in each of its containers.
fn check_damage(files: &[(Shape, &str)], rounds: u64) {
    let folder = Folder::new();
    let mut failures = Vec::new();
    for &(shape, containers) in files {
        for container in containers.split(' ') {
            let original = Original::encode(&folder, shape, container);
            let harms = original.harms().into_iter().cycle();
            for (seed, harm) in (0..rounds * original.harms().len() as u64).zip(harms) {
                let mut rng = fastrand::Rng::with_seed(seed);
                let name = original.spoil(&folder, harm, &mut rng);
                let builder = Session::builder().input(folder.path(&name));
                let counted = check_losses_are_counted(builder.clone());
                let agreed = check_seeks_agree(builder, &mut rng);
                for failure in [counted.err(), agreed.err()].into_iter().flatten() {
                    failures.push(format!("{name}, {harm:?}, seed {seed}: {failure}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn played_equals_sought_and_delivered_plus_lost_equals_written() {
    let files = [
        (CLOSED, "mp4 ts"),
        (OPEN, "mkv"),
        (REFRESH, "mp4"),
        (MPEG4, "avi"),
    ];
    check_damage(&files, 1);
}

#[test]
fn the_warning_and_the_summary_say_how_many_frames_are_lost() {
    let folder = Folder::new();
    for container in ["avi", "mov"] {
        let original = Original::encode(&folder, JPEG, container);
        let mut bytes = folder.read(&original.name);
        bytes[original.packets[29].bytes.end..original.packets[35].bytes.end].fill(0);
        folder.write("bad", bytes);

        let report = folder.report("sets bad");
        let warning = "bad: 6 frames lost between 00:00.967 and 00:01.167";
        assert!(report.contains(warning), "{report}");
        let last_cells: Vec<_> = report.split_whitespace().rev().take(2).collect();
        assert_eq!(last_cells, ["1", "6"], "{report}");
        let last_set = folder.json("sets bad").pop().unwrap();
        assert_eq!(last_set["inputs"][0]["frame"], FRAMES - 1, "{container}");
    }
}

#[test]
fn a_file_that_cannot_show_what_it_has_lost_says_so() {
    let folder = Folder::new();
    for (shape, container) in [(UNINDEXED, "avi"), (FORWARD, "h264")] {
        let original = Original::encode(&folder, shape, container);
        let report = folder.report(&format!("sets {}", original.name));
        assert!(!report.contains("warning"), "{report}");

        let mut bytes = folder.read(&original.name);
        bytes[original.packets[50].bytes.end..original.packets[53].bytes.end].fill(0);
        folder.write("bad", bytes);
        let report = folder.report("sets bad");
        assert!(report.contains("may come too early"), "{report}");
    }
}

#[test]
fn damage_before_the_first_frame_or_after_the_last_is_reported() {
    let folder = Folder::new();
    let original = Original::encode(&folder, JPEG, "mkv");
    let mut bytes = folder.read(&original.name);
    // This takes the end of the headers with it, and the start of the first cluster.
    bytes[original.packets[0].bytes.start - 40..original.packets[0].bytes.end].fill(0);
    folder.write("start.mkv", bytes);
    let mut session = Session::builder()
        .input(folder.path("start.mkv"))
        .open()
        .unwrap();
    let delivered = session.by_ref().map(see).count() as u64;
    assert!(delivered < u64::from(FRAMES));
    assert_eq!(delivered + session.lost_frames(0), u64::from(FRAMES));

    let original = Original::encode(&folder, UNINDEXED, "avi");
    let mut bytes = folder.read(&original.name);
    // One chunk now claims the rest of the file, and a gigabyte more.
    let header = original.packets[50].bytes.start - 8;
    bytes[header..][..8].copy_from_slice(b"JUNK\0\0\0\x3f");
    folder.write("end.avi", bytes);
    let mut session = Session::builder()
        .input(folder.path("end.avi"))
        .open()
        .unwrap();
    assert_eq!(session.by_ref().map(see).count(), 50);
    assert_eq!(session.damaged_stretches(0), 1);
}

#[test]
fn one_spoilt_stamp_does_not_hold_up_the_frames_after_it() {
    let folder = Folder::new();
    let original = Original::encode(&folder, JPEG, "mkv");
    let mut bytes = folder.read(&original.name);
    // A block begins with its track's number, and then the high byte of its milliseconds.
    bytes[original.packets[30].bytes.start + 1] += 4;
    folder.write("bad.mkv", bytes);

    let builder = Session::builder().input(folder.path("bad.mkv"));
    let mut session = builder.clone().open().unwrap();
    let sets: Vec<_> = session.by_ref().map(see).collect();
    let shown = sets[40].frames[0].as_ref().unwrap().number_in_pixels;
    assert_eq!(shown, Some(40));
    assert_eq!(session.damaged_stretches(0), 1);
    let played = play(builder.clone());
    expect_same("sharded", &played, &play_in_shards(&builder)).unwrap();
}

mod slow {
    use super::*;

    const ROUNDS: u64 = 3;

    #[test]
    fn damage_to_h264_in_every_container() {
        let files = [CLOSED, OPEN, REFRESH, FORWARD].map(|shape| (shape, "mp4 mkv ts avi flv"));
        check_damage(&files, ROUNDS);
    }

    #[test]
    fn damage_to_other_codecs() {
        let files = [
            (HEVC, "mp4 mkv ts"),
            (MPEG2, "mkv ts"),
            (MPEG4, "mp4 mkv avi"),
            (VP9, "mp4 webm"),
            (JPEG, "mov mkv avi"),
        ];
        check_damage(&files, ROUNDS);
    }
}
