//! `syncview merge`: the outputs of a job's shards as that of a single run.

use syncview::Result;
use syncview::output::Merge;

use crate::{Ending, args, console, summary};

pub fn run(args: &args::Merge) -> Result<Ending> {
    let merge = Merge::open(&args.shards)?
        .overwrite(args.overwrite)
        .interrupt(console::interrupt_for(&args.output));
    let report = merge.write(&args.output)?;

    let output = args.output.display();
    let sets = summary::count(report.sets, "set");
    let shards = summary::count(merge.shard_count() as u64, "shard");
    console::say(format_args!("wrote {output}: {sets} from {shards}"));
    Ok(summary::list_failures(&report))
}
