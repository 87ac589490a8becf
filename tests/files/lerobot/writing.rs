//! `syncview lerobot`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use syncview::output::LeRobotEpisode;
use syncview::{ErrorKind, Session};

use crate::parquet::each;
use crate::support::{Folder, H264};

const FEATURES: &str = "--feature 0=observation.images.top --feature 1=observation.state";

/// Twenty numbered frames, and a table in which row n is `n, -n`, both at 10 a second.
fn inputs() -> Folder {
    let folder = Folder::new();
    folder.clip(0..20, "10", &format!("{H264} a.mp4"));
    let rows = String::from_iter((0..20).map(|n| format!("{},{n},{}\n", n * 100, -n)));
    folder.write("t.csv", format!("time_ms,up,down\n{rows}"));
    folder
}

fn command(words: &str) -> String {
    format!("lerobot a.mp4 t.csv -o set --backend cpu {FEATURES} {words}")
}

/// The names of everything in the dataset, and the files' checksums.
fn snapshot(folder: &Folder) -> Vec<u8> {
    let words = "set -print -type f -exec cksum {} ;";
    folder.run("find", words).stdout
}

#[test]
fn episodes_have_their_frames_rows_and_statistics() {
    let folder = inputs();
    folder.syncview(&command("--task pick --duration 0.7"));
    folder.syncview(&command("--task place --start 0.7 --add"));

    let video = "set/videos/observation.images.top/chunk-000/file-001.mp4";
    let frames = Vec::from_iter((7..20).map(|number| vec![Some(number)]));
    assert_eq!(folder.numbers(video, 1), frames);
    let rows: Value = (7..20).map(|n| json!([n as f64, -n as f64])).collect();
    assert_eq!(each(&folder, "set#1/observation.state", "values"), rows);
    assert_eq!(each(&folder, "set#1/index", "values")[0], json!([7.0]));

    folder.numpy(
        "info = json.load(open('set/meta/info.json'))
        assert [info['total_' + it] for it in ['episodes', 'frames', 'tasks']] == [2, 20, 2]
        state = json.load(open('set/meta/stats.json'))['observation.state']
        rows = np.arange(20)[:, None] * [1, -1]
        for it in ['min', 'max', 'mean', 'std']: assert np.allclose(state[it], getattr(rows, it)(0))
        tenths = 7 * np.quantile(rows[:7], 0.1, axis=0) + 13 * np.quantile(rows[7:], 0.1, axis=0)
        assert np.allclose(state['q10'], tenths / 20) and state['count'] == [20]",
    );
}

#[test]
fn tables_are_joined_over_the_span_that_they_share() {
    let folder = inputs();
    folder.syncview("lerobot t.csv t.csv --offset 1=1.8 --columns 1=down -o set --task pick");
    let rows = json!([[18.0, -18.0, 0.0], [19.0, -19.0, -1.0]]);
    assert_eq!(each(&folder, "set#0/observation.state", "values"), rows);
}

#[test]
fn a_rate_is_made_whole_unless_it_is_given() {
    let folder = Folder::new();
    folder.clip(0..4, "30000/1001", &format!("{H264} a.mp4"));
    for (words, fps) in [
        ("-o whole", 30.0),
        ("-o exact --fps 29.97", 30_000.0 / 1001.0),
    ] {
        for _ in 0..2 {
            folder.syncview(&format!(
                "lerobot a.mp4 --task pick --backend cpu --add {words}"
            ));
        }
        let name = words.split(' ').nth(1).unwrap();
        let info = folder.read(&format!("{name}/meta/info.json"));
        let info: Value = serde_json::from_slice(&info).unwrap();
        assert!((info["fps"].as_f64().unwrap() - fps).abs() < 1e-9, "{info}");
        folder.syncview(&format!("check {name}"));
    }
}

#[test]
fn an_episode_ends_with_its_first_input_to_end() {
    let folder = inputs();
    folder.clip(0..5, "10", &format!("{H264} a.mp4"));
    let report = folder.report(&command("--task pick"));
    assert!(report.contains("a.mp4 has nothing from"), "{report}");
    assert_eq!(folder.json("sets set#0/observation.state").len(), 5);
}

#[test]
fn added_columns_are_put_in_the_datasets_order() {
    let folder = Folder::new();
    let add = |table: &str| {
        folder.write("t.csv", table);
        "lerobot t.csv -o set --task pick --add"
    };
    folder.syncview(add("time_s,x,y,z\n0,1,2,3\n1,1,2,3\n"));
    folder.syncview(add("time_s,y,z,x\n0,2,3,1\n1,5,6,4\n"));
    let rows = json!([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_eq!(each(&folder, "set#1/observation.state", "values"), rows);
    let error = folder.failure(add("time_s,y,z,w\n0,2,3,1\n1,5,6,4\n"), 2);
    assert!(error.contains("x, y, z, not y, z, w"), "{error}");
}

#[test]
fn a_check_finds_rows_of_another_width_and_empty_features() {
    let folder = Folder::new();
    folder.write("t.csv", "time_s,x,y,z\n0,1,2,nan\n1,3,4,nan\n");
    folder.syncview("lerobot t.csv -o empty --task pick --columns 0=z");
    assert!(folder.findings("empty").contains("only empty"));

    folder.syncview("lerobot t.csv -o set --task pick");
    folder.syncview("check set");
    let mut info: Value = serde_json::from_slice(&folder.read("set/meta/info.json")).unwrap();
    info["features"]["observation.state"]["shape"] = json!([4]);
    folder.write("set/meta/info.json", info.to_string());
    assert!(
        folder
            .findings("set")
            .contains("length 3, but its shape is [4]")
    );
}

#[test]
fn a_run_that_is_refused_fails_or_is_interrupted_changes_nothing() {
    let folder = inputs();
    folder.failure(&command("--task pick --start 60"), 1);
    assert!(!folder.path("set").exists());
    folder.syncview(&command("--task pick --duration 0.3"));
    let before = snapshot(&folder);

    for (words, expected) in [
        ("", "--add"),
        ("--add --fps 5", "has 10 rows a second, not 5"),
        ("--add --size 64x36", "[72, 128, 3], not [36, 64, 3]"),
        ("--add --columns 1=up", "[2], not [1]"),
        ("--add --feature 1=action", "not action, "),
        ("--add --feature 0=../x", "cannot be a feature"),
    ] {
        let report = folder.failure(&command(&format!("--task place {words}")), 2);
        assert!(report.contains(expected), "{report}");
    }

    let stop = Arc::new(AtomicBool::new(false));
    let builder = Session::builder().input(folder.path("a.mp4"));
    let builder = builder.input(folder.path("t.csv")).interrupt(stop.clone());
    let episode = LeRobotEpisode::new(folder.path("set"), "place").adding(true);
    let episode = episode.feature(0, "observation.images.top");
    let interrupt = |_| stop.store(true, Ordering::Relaxed);
    let outcome = episode.write(&mut builder.open().unwrap(), interrupt);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(snapshot(&folder), before);
}

mod slow {
    use super::*;
    use crate::support::tools;

    fn real_lerobot(folder: &Folder, words: &str) {
        let packages = ["torch==2.10.0", "lerobot[dataset]==0.6.1"];
        let python = tools::torch_python("lerobot", &packages);
        let script = tools::source("tests/python/real_lerobot.py");
        folder.run(
            python.to_str().unwrap(),
            &format!("{} {words}", script.display()),
        );
    }

    /// Frame n is the grey 16 + 8n.
    fn grey_inputs() -> Folder {
        let folder = inputs();
        let greys = "nullsrc=s=96x64:r=10:d=2,format=gray,geq=16+8*N";
        folder.ffmpeg(&format!("-y -f lavfi -i {greys} {H264} -crf 1 a.mp4"));
        folder
    }

    #[test]
    fn the_package_loads_what_is_written() {
        let folder = grey_inputs();
        folder.syncview(&command("--task task0 --duration 0.7"));
        folder.syncview(&command("--task task1 --start 0.7 --add"));
        real_lerobot(&folder, "check set 7 13");
    }

    #[test]
    fn what_the_package_writes_is_read_and_added_to() {
        let folder = grey_inputs();
        real_lerobot(&folder, "write set 7 6");
        let rows: Value = (7..13).map(|n| json!([n as f64, -n as f64])).collect();
        assert_eq!(each(&folder, "set#1/observation.state", "values"), rows);
        folder.syncview("tensors set#1 --size 12x8 --dtype u8 --backend cpu -o out");
        folder.numpy(
            "greys = out('video').reshape(6, -1).mean(1)
            assert np.allclose(greys, 16 + 8 * np.arange(7, 13), atol=3), greys",
        );

        folder.syncview(&command("--task task2 --start 1.3 --add"));
        real_lerobot(&folder, "check set 7 6 7");
    }
}
