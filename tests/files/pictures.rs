//! Folders and lists of pictures are videos, with the times that their names or tables give.

use syncview::{Input, Session};

use crate::bad_input::refused;
use crate::recording::check_recording;
use crate::seeking::see;
use crate::support::Folder;

const EUROC_START: i64 = 1_403_636_579_763_555_584;
const MILLISECOND: i64 = 1_000_000;

/// Writes a picture under each name, which shows its place among the names.
fn pictures(names: &[impl AsRef<str>]) -> Folder {
    let folder = Folder::new();
    let count = names.len() as u32;
    folder.clip(
        0..count,
        "25",
        "-start_number 0 %d.png -start_number 0 -q:v 2 %d.jpg",
    );
    for (number, name) in names.iter().enumerate() {
        let path = folder.path(name.as_ref());
        let extension = path.extension().unwrap().to_ascii_lowercase();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let made = folder.path(number.to_string()).with_extension(extension);
        std::fs::rename(made, path).unwrap();
    }
    folder
}

fn stamps(folder: &Folder, input: &str) -> Vec<i64> {
    let sets = folder.json(&format!("sets {input} --lead 0"));
    let stamps = sets.iter().map(|set| set["inputs"][0]["pts_ns"].as_i64());
    stamps.map(Option::unwrap).collect()
}

fn shown(folder: &Folder, input: &str) -> Vec<u32> {
    folder.syncview(&format!("{input} --backend cpu -y -o out.y4m"));
    let frames = folder.numbers("out.y4m", 1);
    frames.iter().map(|tiles| tiles[0].unwrap()).collect()
}

#[test]
fn counted_pictures_of_mixed_formats_come_in_natural_order_without_strays() {
    let folder = pictures(&["p/f8.png", "p/f9.JPG", "p/f10.png", "p/f100.jpg"]);
    std::fs::rename(folder.path("p/f100.jpg"), folder.path("p/f100.png")).unwrap();
    folder.write("p/._f9.png", "a resource fork");
    folder.write("p/notes.md", "no picture");

    assert_eq!(shown(&folder, "p"), [0, 1, 2, 3]);
    assert!(folder.report("sets p").contains("25 a second"));
    let expected = [0, 100, 200, 300].map(|millis| millis * MILLISECOND);
    assert_eq!(stamps(&folder, "p/ --input-rate 0=10"), expected);
    let expected = [8, 9, 10, 100].map(|millis| millis * MILLISECOND);
    assert_eq!(stamps(&folder, "p --time-unit 0=ms"), expected);
}

#[test]
fn names_that_are_times_are_read_exactly() {
    let cases = [
        ("1403636579763555584 1403636579813555456", EUROC_START),
        (
            "7_1403636579763555584_l 8_1403636579813555456_l",
            EUROC_START,
        ),
        ("1403636579_763555584 1403636579_813555456", EUROC_START),
        (
            "1305031102.175304 1305031102.211214",
            1_305_031_102_175_304_000,
        ),
        (
            "cam1_1305031102175 cam1_1305031102211",
            1_305_031_102_175_000_000,
        ),
        ("t9.95 t10", 9_950 * MILLISECOND),
        (
            "IMG_20010909_014640 IMG_20010909_014641",
            1_000_000_000_000_000_000,
        ),
        (
            "2001-09-09_01-46-40.25 2001-09-09_01-46-40.5",
            1_000_000_000_250_000_000,
        ),
    ];
    let folder = pictures(&["a.png"]);
    for (case, (stems, first)) in cases.into_iter().enumerate() {
        std::fs::create_dir(folder.path(format!("p{case}"))).unwrap();
        for stem in stems.split(' ').chain(["zoomed"]) {
            folder.write(&format!("p{case}/{stem}.png"), folder.read("a.png"));
        }
        let stamps = stamps(&folder, &format!("p{case}"));
        assert_eq!((stamps.len(), stamps[0]), (2, first), "{stems}");
    }
    assert!(folder.report("sets p0").contains("zoomed.png"));
}

#[test]
fn the_lists_of_euroc_and_tum_name_pictures_and_give_their_times() {
    let folder = pictures(&["cam0/data/c.png", "cam0/data/a.png", "cam0/data/b.png"]);
    let times = [0, 50, 100].map(|millis| EUROC_START + millis * MILLISECOND);
    let [first, second, third] = times;
    let euroc = format!("{first},c.png\r\n{second},a.png\r\n{third},b.png\r\n");
    folder.write(
        "cam0/data.csv",
        format!("#timestamp [ns],filename\r\n{euroc}"),
    );
    for input in ["cam0/data.csv", "cam0 --timestamps 0=cam0/data.csv"] {
        assert_eq!(stamps(&folder, input), times);
        assert_eq!(shown(&folder, input), [0, 1, 2]);
    }

    let tum = "1305031102.175304 data/b.png\n1305031102.211214 data/c.png\n";
    folder.write(
        "cam0/rgb.txt",
        format!("Color images\n\nOffice\n# timestamp filename\n{tum}"),
    );
    assert_eq!(shown(&folder, "cam0/rgb.txt"), [2, 0]);
    assert_eq!(
        stamps(&folder, "cam0/rgb.txt")[1],
        1_305_031_102_211_214_000
    );
    assert_eq!(
        stamps(&folder, "cam0/rgb.txt --input-rate 0=1")[1],
        1_000_000_000
    );
    folder.write("plain.txt", "cam0/data/a.png\ncam0/data/c.png\n");
    assert_eq!(shown(&folder, "plain.txt"), [1, 0]);

    folder.write(
        "cam0/log.csv",
        "time,picture,speed\n0.0,data/a.png,3\n0.1,data/b.png,4\n",
    );
    let probed = folder.json("probe cam0/log.csv --json");
    assert_eq!(probed[0]["inputs"][0]["kind"], "table");
}

#[test]
fn kittis_times_are_found_beside_the_pictures() {
    let folder = pictures(&["00/image_0/000000.png", "00/image_0/000001.png"]);
    folder.write("00/times.txt", "0.000000e+00\n1.037359e-01\n");
    assert_eq!(stamps(&folder, "00/image_0"), [0, 103_735_900]);

    std::fs::rename(folder.path("00/image_0"), folder.path("00/data")).unwrap();
    let dates = "2001-09-09 01:46:40.000000001\n2001-09-09 01:46:40.103735900\n";
    folder.write("00/timestamps.txt", dates);
    assert_eq!(stamps(&folder, "00")[0], 1_000_000_000_000_000_001);

    folder.write("00/data/000002.png", folder.read("00/data/000001.png"));
    refused(&folder, "sets 00", 1, "has 3 pictures, but");
}

#[test]
fn any_set_of_pictures_can_be_asked_for_and_sparse_sets_read_no_others() {
    let names: Vec<String> = (0..12).map(|number| format!("p/{number}.png")).collect();
    let folder = pictures(&names);
    let input = Input::new(folder.path("p")).rate("10".parse().unwrap());
    let builder = Session::builder().input(input).fps("15".parse().unwrap());
    let played: Vec<_> = builder.clone().open().unwrap().map(see).collect();
    assert_eq!(played.len(), 18);
    check_recording("pictures", builder, &played, 10);

    folder.write("p/3.png", "no picture");
    assert_eq!(shown(&folder, "p --fps 5"), [0, 5, 10]);
    refused(
        &folder,
        "sets p --input-rate 0=25",
        1,
        "p/3.png: is no picture",
    );
}

#[test]
fn depth_keeps_its_sixteen_bits() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("p")).unwrap();
    folder.write(
        "raw",
        [1234_u16, 54321]
            .map(|depth| [depth.to_le_bytes(); 16])
            .concat()
            .concat(),
    );
    folder.ffmpeg("-f rawvideo -pix_fmt gray16le -s 4x4 -i raw p/%d.png");
    folder.syncview("tensors p --size 4x4 --channels 0=depth --dtype 0=u16 -o out");
    folder.numpy("assert out('input0')[:, 0, 1, 1].tolist() == [1234, 54321]");
}

#[test]
fn jobs_notice_renamed_pictures_and_replace_none() {
    let folder = pictures(&["p/1.25.png", "p/1.5.png"]);
    folder.write("list.txt", "p/1.25.png\n");
    for input in ["p", "list.txt"] {
        refused(
            &folder,
            &format!("{input} -y -o p/1.25.png"),
            1,
            "is also an input",
        );
        refused(
            &folder,
            &format!("sets {input} -y -o p/1.25.png"),
            1,
            "is also an input",
        );
    }

    folder.syncview("sets p --resume -o sets");
    std::fs::rename(folder.path("p"), folder.path("q")).unwrap();
    assert!(
        folder
            .report("sets q --resume -o sets")
            .contains("complete already")
    );
    std::fs::rename(folder.path("q/1.5.png"), folder.path("q/1.6.png")).unwrap();
    refused(&folder, "sets q --resume -o sets", 1, "input 0 was");
}

#[test]
fn parts_of_a_second_need_no_leading_zeros() {
    const SECOND: i64 = 1_000_000_000;
    let times = Vec::from_iter((0..20).map(|it| 1_700_000_000 * SECOND + it * 70_000_000));
    for (mark, unit) in [('_', 1), ('.', 1), ('.', 1000)] {
        let name = |time: &i64| format!("p/{}{mark}{}.png", time / SECOND, time % SECOND / unit);
        let folder = pictures(&Vec::from_iter(times.iter().map(name)));
        let read = crate::parquet::each(&folder, "p", "pts_ns");
        assert_eq!(read, serde_json::json!(times), "{mark} {unit}");
    }
}

#[test]
fn a_folder_of_two_cameras_is_refused_with_a_cure() {
    for pattern in ["p/TIME_SIDE.png", "p/SIDE_TIME.png"] {
        let name = |number: usize| {
            let time = format!("170000000{}000000000", number / 2);
            let side = ["left", "right"][number % 2];
            pattern.replace("TIME", &time).replace("SIDE", side)
        };
        let folder = pictures(&Vec::from_iter((0..8).map(name)));
        let error = folder.failure("sets p", 1);
        assert!(error.contains("several cameras"), "{error}");

        let lines = (0..8).step_by(2).map(|it| name(it) + "\n");
        folder.write("left.txt", String::from_iter(lines));
        assert_eq!(
            folder.json("sets left.txt")[3]["time_ns"],
            3_000_000_000_i64
        );
    }
}

#[test]
fn a_list_may_have_an_empty_column() {
    let folder = pictures(&["p/a.png", "p/b.png"]);
    for (cell, is_table) in [("", false), ("5", true)] {
        let rows = format!("time_s,file,note\n0,p/a.png,\n1,p/b.png,{cell}\n");
        folder.write("list.csv", rows);
        let first = &folder.json("sets list.csv")[0]["inputs"][0];
        assert_eq!(first.get("values").is_some(), is_table, "{first}");
    }
}
