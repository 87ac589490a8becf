//! Jobs through the library's own API, as another front end than the program would run them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use syncview::output::{Job, JobEvent, JobWriter, ListFormat, Merge, SetEntry, SetList, Shard};
use syncview::{ErrorKind, Session, SessionBuilder, Setting, Time};

use crate::support::Folder;

/// A table with a row, and so a set, at each of ten seconds.
fn inputs() -> Folder {
    let folder = Folder::new();
    let rows: String = (0..10).map(|row| format!("{row},{row}\n")).collect();
    folder.write("t.csv", format!("time_s,x\n{rows}"));
    folder
}

fn job(folder: &Folder, output: &str) -> Job {
    Job::new(folder.path(output)).file("the table", folder.path("t.csv"))
}

fn session(folder: &Folder) -> SessionBuilder {
    Session::builder().input(folder.path("t.csv"))
}

#[test]
fn shards_that_are_interrupted_and_resumed_merge_into_what_the_program_writes() {
    let folder = inputs();
    let (sender, events) = mpsc::channel();

    for index in 0..2 {
        let sender = sender.clone();
        let job = job(&folder, "part{shard}")
            .shard(Shard::new(index, 2).unwrap())
            .resume(true)
            .on_event(move |event| sender.send(event).unwrap());
        let open = |session| SetList::open(&job, session, ListFormat::Csv).unwrap();

        let interrupt = Arc::new(AtomicBool::new(false));
        let list = open(session(&folder).interrupt(interrupt.clone())).unwrap();
        let stopped = list.run(|_| interrupt.store(true, Ordering::Relaxed));
        assert!(!stopped.unwrap().is_complete);

        let resumed = open(session(&folder)).unwrap().run(|_| {}).unwrap();
        assert!(resumed.is_complete);
        assert!(open(session(&folder)).is_none());

        let expected = [JobEvent::Resuming { sets: 1 }, JobEvent::AlreadyComplete];
        assert_eq!(Vec::from_iter(events.try_iter()), expected);
    }

    let merge = Merge::open([folder.path("part1"), folder.path("part0")]).unwrap();
    assert_eq!(merge.write(folder.path("merged")).unwrap().sets, 10);
    let expected = folder.syncview("sets t.csv --format csv");
    assert_eq!(folder.text("merged"), expected);
}

#[test]
fn another_job_is_refused_with_the_callers_names_and_no_flag() {
    let folder = inputs();
    let with_model = |model| job(&folder, "out").setting("the model", model).resume(true);
    let mut writer = JobWriter::open(&with_model("small")).unwrap();
    writer.write(&SetEntry::new(0, Time::ZERO)).unwrap();
    writer.stop().unwrap();

    let error = JobWriter::open(&with_model("large")).unwrap_err();
    assert_eq!(error.path(), Some(folder.path("out").as_path()));
    assert_eq!(error.settings(), [Setting::Overwrite, Setting::Resume]);
    let message = error.to_string();
    assert!(message.contains("the model was small and is large"));
    assert!(!message.contains("--resume"), "{message}");
}

#[test]
fn an_array_that_resuming_would_not_find_is_refused() {
    let folder = inputs();
    for name in ["mask.npy", "8-0-mask.npy", "../7-0-mask.npy"] {
        let mut entry = SetEntry::new(7, Time::ZERO);
        entry.arrays.insert(name.to_owned(), vec![0]);

        let mut writer = JobWriter::open(&job(&folder, "out")).unwrap();
        assert_eq!(writer.write(&entry).unwrap_err().kind(), ErrorKind::Usage);
        drop(writer);
        assert_eq!(folder.names(), ["t.csv"]);
    }
}
