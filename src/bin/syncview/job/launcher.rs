//! `--shard auto`: finding this process's shard in the variables of a scheduler or launcher.

use std::fmt;

use syncview::Result;
use syncview::output::Shard;

use super::Assignment;
use crate::usage;

/// Looks up an environment variable.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Something that starts several tasks, and the variables by which it tells them apart.
struct Launcher {
    name: &'static str,
    rank: &'static str,
    size: &'static str,
    local_rank: &'static str,
    /// Whether a batch script has these variables even where it starts no tasks.
    is_set_in_scripts: bool,
}

/// One that may run inside another comes first.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        name: "torchrun",
        rank: "RANK",
        size: "WORLD_SIZE",
        local_rank: "LOCAL_RANK",
        is_set_in_scripts: false,
    },
    Launcher {
        name: "Open MPI",
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        is_set_in_scripts: false,
    },
    Launcher {
        name: "Slurm",
        rank: "SLURM_PROCID",
        size: "SLURM_STEP_NUM_TASKS",
        local_rank: "SLURM_LOCALID",
        is_set_in_scripts: false,
    },
    Launcher {
        name: "Slurm",
        rank: "SLURM_PROCID",
        size: "SLURM_NTASKS",
        local_rank: "SLURM_LOCALID",
        is_set_in_scripts: true,
    },
];

/// This process's position among an array's elements, or among a launcher's tasks.
struct Rank {
    source: &'static str,
    index: usize,
    count: usize,
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} from {}", self.index, self.count, self.source)
    }
}

/// This process's part. Each task of each element of an array is a shard.
pub(super) fn find(variables: Variables<'_>, array_size: Option<usize>) -> Result<Assignment> {
    let array_rank = match slurm_array(variables, array_size)? {
        Some(rank) => Some(rank),
        None => pbs_array(variables, array_size)?,
    };
    let is_in_array = array_rank.is_some();
    let mut ranks = Vec::from_iter(array_rank);

    let mut local_rank = None;
    for launcher in &LAUNCHERS {
        if is_in_array && launcher.is_set_in_scripts {
            continue;
        }
        let index = number(variables, launcher.rank)?;
        let count = number(variables, launcher.size)?;
        if let Some((index, count)) = index.zip(count) {
            // The script runs once, as task 0, however many tasks its job may start.
            if launcher.is_set_in_scripts && index == 0 && count > 1 && !is_slurm_step(variables) {
                return Err(usage(format!(
                    "--shard auto: this Slurm job has {count} tasks, but its script is only one; \
                     put srun before the command, or leave out --shard to do the whole job"
                )));
            }
            ranks.push(Rank {
                source: launcher.name,
                index,
                count,
            });
            local_rank = number(variables, launcher.local_rank)?;
            break;
        }
    }
    if ranks.is_empty() {
        return Err(usage(
            "--shard auto found no rank from Slurm, PBS, torchrun or Open MPI; write --shard I/N",
        ));
    }

    let in_words: Vec<String> = ranks.iter().map(Rank::to_string).collect();
    let found_in = in_words.join(", and ");
    let Some(shard) = combine(&ranks) else {
        return Err(usage(format!(
            "--shard auto found {found_in}, but shards are numbered from 0 to N - 1"
        )));
    };
    Ok(Assignment {
        shard: Some(shard),
        local_rank,
        found_in: Some(found_in),
    })
}

/// Whether `srun` has started this process.
fn is_slurm_step(variables: Variables<'_>) -> bool {
    // The numbers from 0xfffffff0 on stand for the script, and for the shell of `salloc`.
    const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;
    let step = variables("SLURM_STEP_ID").and_then(|text| text.parse::<u32>().ok());
    step.is_some_and(|step| step < FIRST_SPECIAL_STEP)
}

/// The shard of a rank within a rank, outermost first; `None` if any is out of its range.
fn combine(ranks: &[Rank]) -> Option<Shard> {
    let mut index: usize = 0;
    let mut count: usize = 1;
    for rank in ranks {
        if rank.index >= rank.count {
            return None;
        }
        count = count.checked_mul(rank.count)?;
        index = index * rank.count + rank.index;
    }
    Shard::new(index, count).ok()
}

fn slurm_array(variables: Variables<'_>, array_size: Option<usize>) -> Result<Option<Rank>> {
    let Some(id) = number(variables, "SLURM_ARRAY_TASK_ID")? else {
        return Ok(None);
    };
    let rank = |index, count| Rank {
        source: "a Slurm array",
        index,
        count,
    };
    // With a size given, the array may be only some elements that are run again.
    if let Some(count) = array_size {
        return Ok(Some(rank(id, count)));
    }

    let first_id = number(variables, "SLURM_ARRAY_TASK_MIN")?.unwrap_or(0);
    let last_id = number(variables, "SLURM_ARRAY_TASK_MAX")?;
    let step = number(variables, "SLURM_ARRAY_TASK_STEP")?
        .unwrap_or(1)
        .max(1);
    let stated_count = number(variables, "SLURM_ARRAY_TASK_COUNT")?;

    // If the two counts differ, the numbers have gaps, and some shards would never be run.
    let spanned_count = last_id.map(|last_id| last_id.saturating_sub(first_id) / step + 1);
    if let Some(count) = spanned_count.or(stated_count)
        && stated_count.is_none_or(|stated| stated == count)
        && id >= first_id
    {
        return Ok(Some(rank((id - first_id) / step, count)));
    }
    Err(usage(
        "--shard auto: this Slurm array has gaps or no size; number it from 0, and write \
         --shard auto/N",
    ))
}

fn pbs_array(variables: Variables<'_>, array_size: Option<usize>) -> Result<Option<Rank>> {
    let professional_index = number(variables, "PBS_ARRAY_INDEX")?;
    let torque_index = number(variables, "PBS_ARRAYID")?;
    let Some(index) = professional_index.or(torque_index) else {
        return Ok(None);
    };
    let Some(count) = array_size else {
        return Err(usage(
            "--shard auto: PBS does not tell an array's size; number it from 0, and write \
             --shard auto/N",
        ));
    };
    Ok(Some(Rank {
        source: "a PBS array",
        index,
        count,
    }))
}

/// A variable's number; `None` if it is not set or is empty.
fn number(variables: Variables<'_>, name: &str) -> Result<Option<usize>> {
    let Some(text) = variables(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match text.trim().parse() {
        Ok(number) => Ok(Some(number)),
        Err(error) => {
            let message = format!("--shard auto: {name} is {text:?}, not a number");
            Err(usage(message).with_source(error))
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::{Assignment, Result};

    /// The third element of `--array=1-7:2`, which has four.
    const SLURM_ARRAY: &str = "SLURM_ARRAY_TASK_ID=5 SLURM_ARRAY_TASK_MIN=1 \
        SLURM_ARRAY_TASK_MAX=7 SLURM_ARRAY_TASK_STEP=2 SLURM_ARRAY_TASK_COUNT=4";

    /// `environment` is pairs of `NAME=VALUE` with spaces between them.
    pub fn variables_in(environment: &str) -> impl Fn(&str) -> Option<String> {
        move |wanted| {
            let mut pairs = environment.split(' ').flat_map(|pair| pair.split_once('='));
            let (_, value) = pairs.find(|(name, _)| *name == wanted)?;
            Some(value.to_owned())
        }
    }

    fn find(environment: &str, array_size: Option<usize>) -> Result<Assignment> {
        super::find(&variables_in(environment), array_size)
    }

    #[track_caller]
    fn assert_finds(found: Result<Assignment>, shard: &str, local_rank: Option<usize>) {
        let found = found.unwrap();
        assert_eq!(found.shard.unwrap().to_string(), shard);
        assert_eq!(found.local_rank, local_rank);
    }

    #[track_caller]
    fn assert_refused(found: Result<Assignment>, expected: &str) {
        let message = found.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }

    #[test]
    fn each_launcher_is_read_and_the_innermost_counts() {
        let slurm = "SLURM_PROCID=5 SLURM_NTASKS=8 SLURM_LOCALID=1";
        assert_finds(find(slurm, None), "5/8", Some(1));

        let torchrun_in_slurm = "SLURM_PROCID=0 SLURM_NTASKS=1 RANK=3 WORLD_SIZE=4 LOCAL_RANK=3";
        assert_finds(find(torchrun_in_slurm, None), "3/4", Some(3));

        let mpi = "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=0";
        assert_finds(find(mpi, None), "2/3", Some(0));
    }

    #[test]
    fn a_batch_script_does_not_pass_for_the_first_of_its_tasks() {
        let script = "SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=4";
        assert_refused(find(script, None), "put srun before");
        assert_refused(find(script, Some(4)), "put srun before");
        let salloc = format!("{script} SLURM_STEP_ID=4294967290");
        assert_refused(find(&salloc, None), "put srun before");

        for (step, shard) in [
            ("SLURM_STEP_NUM_TASKS=2", "0/2"),
            ("SLURM_STEP_ID=0", "0/4"),
        ] {
            assert_finds(find(&format!("{script} {step}"), None), shard, Some(0));
        }
        assert_finds(find("SLURM_PROCID=0 SLURM_NTASKS=1", None), "0/1", None);
    }

    #[test]
    fn an_array_is_multiplied_only_by_the_tasks_that_it_starts() {
        let script = format!("{SLURM_ARRAY} SLURM_PROCID=0 SLURM_NTASKS=2");
        assert_finds(find(&script, None), "2/4", None);

        let step = format!("{SLURM_ARRAY} SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=1");
        assert_finds(find(&step, None), "5/8", Some(1));
    }

    #[test]
    fn an_array_of_a_given_size_is_numbered_from_0() {
        assert_finds(find(SLURM_ARRAY, Some(16)), "5/16", None);
        assert_finds(find("PBS_ARRAY_INDEX=3", Some(4)), "3/4", None);
        assert_finds(find("PBS_ARRAYID=0", Some(2)), "0/2", None);
    }

    #[test]
    fn variables_that_give_no_shard_are_refused() {
        assert_refused(find("RANK=1", None), "found no rank");
        assert_refused(find("RANK=one WORLD_SIZE=2", None), "not a number");
        assert_refused(find("PBS_ARRAY_INDEX=3", None), "auto/N");
        assert_refused(find("PBS_ARRAY_INDEX=4", Some(4)), "numbered from 0");

        let with_a_gap = SLURM_ARRAY.replace("COUNT=4", "COUNT=3");
        assert_refused(find(&with_a_gap, None), "has gaps");
    }
}
