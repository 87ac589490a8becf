//! A shard's share of the cores of its machine, by the variables of a scheduler or launcher.
//!
//! A variable that makes no sense is passed over, since this bears on no result.

use std::num::NonZeroUsize;

use super::launcher::Variables;

/// How many cores there are.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cores {
    /// Those that this process may run on. A launcher may have bound it to its share already.
    pub own: usize,
    /// Those of the whole machine.
    pub machine: usize,
}

impl Cores {
    pub fn count() -> Self {
        let own = std::thread::available_parallelism().map_or(1, usize::from);
        #[cfg(unix)]
        // SAFETY: this only asks for a number.
        let machine = usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) });
        #[cfg(not(unix))]
        let machine = Ok::<_, ()>(own);
        Self {
            own,
            machine: machine.unwrap_or(own),
        }
    }
}

/// The cores that fall to this process.
pub(super) fn share(variables: Variables<'_>, cores: Cores) -> NonZeroUsize {
    let number = |name: &str| -> Option<usize> {
        let number = variables(name)?.trim().parse().ok()?;
        (number > 0).then_some(number)
    };

    // What a scheduler has given to the whole job on this machine. Other programs use `NCPUS` too.
    let from_pbs = variables("PBS_JOBID").and(number("NCPUS").or(number("PBS_NUM_PPN")));
    let granted = number("SLURM_CPUS_ON_NODE").or(from_pbs);
    let divided = |tasks: usize| granted.unwrap_or(cores.machine) / tasks;

    let of_task = if let Some(tasks) = number("OMPI_COMM_WORLD_LOCAL_SIZE") {
        Some(divided(tasks))
    } else if number("SLURM_STEP_NUM_TASKS").is_some() {
        number("SLURM_CPUS_PER_TASK").or(slurm_tasks_here(variables).map(divided))
    } else {
        granted.or(number("SLURM_CPUS_PER_TASK"))
    };
    let of_task = of_task.unwrap_or(cores.own).min(cores.own);

    // torchrun may be such a task itself, and its processes share what it has.
    let share = of_task / number("LOCAL_WORLD_SIZE").unwrap_or(1);
    NonZeroUsize::new(share).unwrap_or(NonZeroUsize::MIN)
}

/// The tasks of Slurm's step on this node. `4(x2),3` is four on each of two nodes, and then three.
fn slurm_tasks_here(variables: Variables<'_>) -> Option<usize> {
    let list = variables("SLURM_STEP_TASKS_PER_NODE")?;
    let mut nodes_before = match variables("SLURM_NODEID") {
        Some(node) => node.parse().ok()?,
        None => 0,
    };
    for entry in list.split(',') {
        let (tasks, nodes) = entry.split_once("(x").unwrap_or((entry, "1)"));
        let nodes: usize = nodes.strip_suffix(')')?.parse().ok()?;
        if nodes_before < nodes {
            return tasks.parse().ok().filter(|&tasks| tasks > 0);
        }
        nodes_before -= nodes;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{Cores, share};
    use crate::job::launcher::tests::variables_in;

    #[test]
    fn a_shard_gets_its_part_of_what_its_job_has_on_the_machine() {
        let step = "SLURM_STEP_NUM_TASKS=11 SLURM_STEP_TASKS_PER_NODE=4(x2),3";
        // Each has the cores that the process is bound to, of 64.
        for (environment, own, expected) in [
            (String::new(), 64, 64),
            ("LOCAL_WORLD_SIZE=8".into(), 64, 8),
            ("LOCAL_WORLD_SIZE=8".into(), 4, 1),
            ("LOCAL_WORLD_SIZE=0 NCPUS=2".into(), 64, 64),
            ("OMPI_COMM_WORLD_LOCAL_SIZE=4".into(), 32, 16),
            ("OMPI_COMM_WORLD_LOCAL_SIZE=4".into(), 2, 2),
            ("PBS_JOBID=7[1] NCPUS=6".into(), 64, 6),
            ("SLURM_CPUS_ON_NODE=8 SLURM_CPUS_PER_TASK=4".into(), 64, 8),
            (format!("{step} SLURM_NODEID=1"), 64, 16),
            (
                format!("{step} SLURM_NODEID=2 SLURM_CPUS_ON_NODE=12"),
                12,
                4,
            ),
            (format!("{step} SLURM_CPUS_PER_TASK=6"), 6, 6),
            (
                format!("{step} SLURM_CPUS_PER_TASK=6 LOCAL_WORLD_SIZE=2"),
                64,
                3,
            ),
        ] {
            let cores = Cores { own, machine: 64 };
            let found = share(&variables_in(&environment), cores);
            assert_eq!(found.get(), expected, "{environment}");
        }
    }
}
