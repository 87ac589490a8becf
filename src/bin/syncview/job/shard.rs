//! Which part of a job this process does.

use serde::{Deserialize, Serialize};
use syncview::Result;

use crate::usage;

const MAX_SHARDS: usize = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
    /// The process's rank on its machine, if a launcher gave one.
    #[serde(skip)]
    pub local_rank: Option<usize>,
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Request {
    Given(Shard),
    /// With the size of the job array, where its scheduler does not tell.
    Auto(Option<usize>),
}

impl std::str::FromStr for Request {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let Some((index, count)) = text.split_once('/') else {
            return if text == "auto" {
                Ok(Self::Auto(None))
            } else {
                Err("write I/N, as in 0/8, or auto")
            };
        };
        let count = count
            .parse()
            .ok()
            .filter(|count| (1..=MAX_SHARDS).contains(count))
            .ok_or("N must be from 1 to 1000000")?;
        match index.parse() {
            _ if index == "auto" => Ok(Self::Auto(Some(count))),
            Ok(index) if index < count => Ok(Self::Given(Shard {
                index,
                count,
                local_rank: None,
            })),
            _ => Err("shards are numbered from 0 to N - 1"),
        }
    }
}

/// Each launcher's variables for the rank, the size and the local rank. One that runs inside another comes first.
const LAUNCHERS: [(&str, [&str; 3]); 4] = [
    ("torchrun", ["RANK", "WORLD_SIZE", "LOCAL_RANK"]),
    (
        "Open MPI",
        [
            "OMPI_COMM_WORLD_RANK",
            "OMPI_COMM_WORLD_SIZE",
            "OMPI_COMM_WORLD_LOCAL_RANK",
        ],
    ),
    (
        "Slurm",
        ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
    ),
    ("Slurm", ["SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"]),
];

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A source's name, and this process's place in it.
type Place = (String, usize, usize);

fn number(variables: Variables<'_>, name: &str) -> Result<Option<usize>> {
    let parse = |text: String| {
        text.trim().parse().or(Err(usage(format!(
            "--shard auto: {name} is {text:?}, not a number"
        ))))
    };
    variables(name)
        .filter(|text| !text.is_empty())
        .map(parse)
        .transpose()
}

fn array(variables: Variables<'_>, size: Option<usize>) -> Result<Option<Place>> {
    let get = |name: &str| number(variables, name);
    if let Some(id) = get("SLURM_ARRAY_TASK_ID")? {
        let name = "a Slurm array".to_owned();
        if let Some(size) = size {
            return Ok(Some((name, id, size)));
        }
        let [first, last, step, count] =
            ["MIN", "MAX", "STEP", "COUNT"].map(|part| get(&format!("SLURM_ARRAY_TASK_{part}")));
        let (first, step, count) = (first?.unwrap_or(0), step?.unwrap_or(1).max(1), count?);
        let spanned = last?.map(|last| last.saturating_sub(first) / step + 1);
        return match spanned
            .or(count)
            .filter(|&spanned| count.is_none_or(|count| count == spanned) && id >= first)
        {
            Some(count) => Ok(Some((name, (id - first) / step, count))),
            None => Err(usage(
                "--shard auto: this Slurm array has gaps or no size; number it from 0, and write --shard auto/N",
            )),
        };
    }
    let Some(index) = get("PBS_ARRAY_INDEX")?.or(get("PBS_ARRAYID")?) else {
        return Ok(None);
    };
    let unsized_array = || {
        usage(
            "--shard auto: PBS does not tell an array's size; number it from 0, and write --shard auto/N",
        )
    };
    Ok(Some((
        "a PBS array".to_owned(),
        index,
        size.ok_or_else(unsized_array)?,
    )))
}

/// The shard, and where it was found. Each task of each element of an array is one.
fn find(variables: Variables<'_>, size: Option<usize>) -> Result<(Shard, String)> {
    let mut places: Vec<_> = array(variables, size)?.into_iter().collect();
    // An array's script has the job's count of tasks, even where it starts none of them.
    let (launchers, mut local_rank) = (&LAUNCHERS[..LAUNCHERS.len() - places.len()], None);
    for (name, [rank, count, local]) in launchers {
        if let Some((rank, count)) = number(variables, rank)?.zip(number(variables, count)?) {
            places.push((name.to_string(), rank, count));
            local_rank = number(variables, local)?;
            break;
        }
    }
    let found = places
        .iter()
        .map(|(name, index, count)| format!("{index} of {count} from {name}"))
        .collect::<Vec<_>>()
        .join(", and ");
    let count = places
        .iter()
        .fold(1_usize, |count, place| count.saturating_mul(place.2));
    if places.is_empty() {
        return Err(usage(
            "--shard auto found no rank from Slurm, PBS, torchrun or Open MPI; write --shard I/N",
        ));
    } else if count > MAX_SHARDS || places.iter().any(|(_, index, count)| index >= count) {
        return Err(usage(format!(
            "--shard auto found {found}, but shards are numbered from 0 to N - 1"
        )));
    }
    let index = places
        .iter()
        .fold(0, |index, place| index * place.2 + place.1);
    Ok((
        Shard {
            index,
            count,
            local_rank,
        },
        found,
    ))
}

impl Request {
    /// The shard, with words for where it was found if it had to be.
    pub fn resolve(self) -> Result<(Shard, Option<String>)> {
        match self {
            Self::Given(shard) => Ok((shard, None)),
            Self::Auto(size) => find(&|name| std::env::var(name).ok(), size)
                .map(|(shard, found)| (shard, Some(found))),
        }
    }
}

#[cfg(test)]
mod tests {
    fn find(variables: &str, size: Option<usize>) -> Result<(String, Option<usize>), String> {
        let get = |name: &str| {
            variables
                .split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        super::find(&get, size)
            .map(|(shard, _)| (shard.to_string(), shard.local_rank))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn each_scheduler_is_read_and_an_array_of_several_tasks_multiplies() {
        let array = "SLURM_ARRAY_TASK_ID=5 SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_MAX=7 SLURM_ARRAY_TASK_STEP=2 SLURM_ARRAY_TASK_COUNT=4";
        for (variables, size, shard, local) in [
            (
                "SLURM_PROCID=5 SLURM_NTASKS=8 SLURM_LOCALID=1",
                None,
                "5/8",
                Some(1),
            ),
            (
                "SLURM_PROCID=0 SLURM_NTASKS=1 RANK=3 WORLD_SIZE=4 LOCAL_RANK=3",
                None,
                "3/4",
                Some(3),
            ),
            (
                "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=0",
                None,
                "2/3",
                Some(0),
            ),
            (
                &format!("{array} SLURM_PROCID=0 SLURM_NTASKS=2"),
                None,
                "2/4",
                None,
            ),
            (
                &format!("{array} SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=1"),
                None,
                "5/8",
                Some(1),
            ),
            (array, Some(16), "5/16", None),
            ("PBS_ARRAY_INDEX=3", Some(4), "3/4", None),
            ("PBS_ARRAYID=0", Some(2), "0/2", None),
        ] {
            assert_eq!(
                find(variables, size),
                Ok((shard.to_owned(), local)),
                "{variables}"
            );
        }
        for (variables, size, expected) in [
            ("RANK=1", None, "found no rank"),
            ("RANK=one WORLD_SIZE=2", None, "not a number"),
            ("PBS_ARRAY_INDEX=3", None, "auto/N"),
            ("PBS_ARRAY_INDEX=4", Some(4), "numbered from 0"),
            (&array.replace("COUNT=4", "COUNT=3"), None, "has gaps"),
        ] {
            assert!(
                find(variables, size).is_err_and(|error| error.contains(expected)),
                "{variables}"
            );
        }
    }
}
