//! `syncview merge`: the outputs of a job's shards as that of a single run.

use std::io::{Read, Seek};

use syncview::{Error, ErrorKind, Result};

use super::places::{Places, arrays_in};
use super::record::{Record, Stage, Stream};
use super::store::{Rights, Store};
use crate::args::Merge;
use crate::{Ending, console, summary, usage};

fn refuse(places: &Places, cause: impl std::fmt::Display) -> Error {
    crate::bad_file(&places.output, cause)
}

/// A complete shard's number, record and files.
fn load(places: Places) -> Result<(usize, Record, Places)> {
    let absent = || {
        refuse(
            &places,
            format!(
                "not a finished shard, since there is no {}; run it with --shard",
                places.record().display()
            ),
        )
    };
    let record = Record::load(&places.record())?.ok_or_else(absent)?;
    let index = record
        .shard
        .ok_or_else(|| refuse(&places, "is a whole job, and no shard of one"))?
        .index;
    let is_whole = |stream: &Stream| {
        places
            .finished(&stream.name)
            .metadata()
            .is_ok_and(|it| it.len() == stream.bytes)
    };
    if record.stage != Stage::Complete || places.work().exists() {
        return Err(refuse(&places, "is unfinished; complete it with --resume"));
    } else if !record.streams.iter().all(is_whole) {
        return Err(refuse(
            &places,
            "is not as long as it was written; copy it again, or run it again",
        ));
    }
    Ok((index, record, places))
}

/// Fails unless these are all the shards of one job, once each. They are in order.
fn check(shards: &[(usize, Record, Places)]) -> Result<()> {
    let (count, (_, first, first_places)) = (
        |record: &Record| record.shard.map_or(0, |shard| shard.count),
        &shards[0],
    );
    let kinds = |record: &Record| {
        record
            .streams
            .iter()
            .map(|it| (it.name.clone(), it.array.clone()))
            .collect::<Vec<_>>()
    };
    for (_, record, places) in shards {
        let split = (count(record) != count(first))
            .then(|| format!("the shards were {} and are {}", count(first), count(record)));
        let files = (kinds(record) != kinds(first)).then(|| "the files differ".to_owned());
        if let Some(changes) = first.differences(&record.identity).or(split).or(files) {
            return Err(refuse(
                places,
                format!(
                    "is of another job than {}: {changes}",
                    first_places.output.display()
                ),
            ));
        }
    }
    if let Some([(index, _, one), (_, _, other)]) =
        shards.array_windows().find(|[one, other]| one.0 == other.0)
    {
        return Err(refuse(
            other,
            format!(
                "is shard {index}, as {} is; name each once",
                one.output.display()
            ),
        ));
    }
    let lacking = (0..count(first))
        .filter(|index| shards.binary_search_by_key(index, |shard| shard.0).is_err());
    let lacking: Vec<_> = lacking
        .take(20)
        .map(|index| format!("{index}/{}", count(first)))
        .collect();
    match lacking.is_empty() {
        true => Ok(()),
        false => Err(Error::new(
            ErrorKind::Input,
            format!(
                "shards are missing: {}; run them, and name them all",
                lacking.join(" ")
            ),
        )),
    }
}

fn append(store: &mut Store, record: &Record, places: &Places) -> Result<()> {
    let (unreadable, mut block) = (
        |error| refuse(places, format!("cannot be read: {error}")),
        vec![0; 1 << 20],
    );
    for (index, stream) in record.streams.iter().enumerate() {
        let mut file = std::fs::File::open(places.finished(&stream.name)).map_err(unreadable)?;
        file.seek_relative(stream.header(0).len() as i64)
            .map_err(unreadable)?;
        while let length @ 1.. = file.read(&mut block).map_err(unreadable)? {
            summary::ended(!console::interrupt().load(std::sync::atomic::Ordering::Relaxed))?;
            store.write(index, &block[..length])?;
        }
    }
    let arrays = if places.is_folder {
        Vec::new()
    } else {
        arrays_in(&places.arrays())
    };
    if (arrays.len() as u64) < record.arrays {
        let (found, folder) = (arrays.len(), places.arrays());
        return Err(refuse(
            places,
            format!(
                "has {} arrays, but {} holds {found}; copy that too",
                record.arrays,
                folder.display()
            ),
        ));
    }
    for array in arrays {
        let name = array.file_name().unwrap_or_default().to_string_lossy();
        store.write_array(&name, &std::fs::read(&array).map_err(unreadable)?)?;
    }
    store.record.sets += record.sets;
    record
        .failed
        .iter()
        .for_each(|&stretch| store.record.note_failed(stretch));
    Ok(())
}

pub fn run(args: &Merge) -> Result<Ending> {
    // A pattern such as shard-* also finds what lies beside the outputs.
    let beside = [".job.json", ".arrays", ".partial"];
    let given = args.shards.iter().filter(|path| {
        !beside
            .iter()
            .any(|end| path.to_string_lossy().ends_with(end))
    });
    let mut shards = given
        .map(|path| load(Places::new(path, path.is_dir())))
        .collect::<Result<Vec<_>>>()?;
    shards.sort_by_key(|shard| shard.0);
    let (_, first, places) = shards
        .first()
        .ok_or_else(|| usage("name the shards' outputs"))?;
    check(&shards)?;

    let (output, rights) = (
        Places::new(&args.output, places.is_folder),
        Rights {
            replace: args.overwrite,
            resume: false,
        },
    );
    if output.is_pipe() && shards.iter().any(|shard| shard.1.arrays > 0) {
        return Err(usage(
            "these shards have arrays beside them, so the output must be a file",
        ));
    }
    let mut store = Store::open(output, Record::new(first.identity.clone(), None), rights)?;
    let files = shards
        .iter()
        .flat_map(|(_, record, places)| record.streams.iter().map(|it| places.finished(&it.name)));
    store.read_once()?;
    store.begin(
        first
            .streams
            .iter()
            .map(|it| Stream::new(&it.name, it.array.clone()))
            .collect(),
        &files.collect::<Vec<_>>(),
    )?;
    shards
        .iter()
        .try_for_each(|(_, record, places)| append(&mut store, record, places))?;
    let record = store.finish(Stage::Complete)?;
    let (sets, shards) = (
        summary::count(record.sets, "set"),
        summary::count(shards.len() as u64, "shard"),
    );
    console::say(format_args!(
        "wrote {}: {sets} from {shards}",
        args.output.display()
    ));
    Ok(summary::failures(&record))
}
