//! `syncview help-files`: man pages and shell completions, made from the command line's own
//! definition.

use std::path::Path;
use std::{fs, io};

use clap::CommandFactory;
use clap_complete::Shell;
use syncview::{Error, ErrorKind, Result};

use crate::args::Cli;

/// Where a shell looks for completions, under a folder such as `/usr/share`.
struct CompletionFile {
    shell: Shell,
    folder: &'static str,
    name: &'static str,
}

const COMPLETION_FILES: [CompletionFile; 3] = [
    CompletionFile {
        shell: Shell::Bash,
        folder: "bash-completion/completions",
        name: "syncview",
    },
    CompletionFile {
        shell: Shell::Zsh,
        folder: "zsh/site-functions",
        name: "_syncview",
    },
    CompletionFile {
        shell: Shell::Fish,
        folder: "fish/vendor_completions.d",
        name: "syncview.fish",
    },
];

const MAN_PAGE_FOLDER: &str = "man/man1";

pub fn run(share_folder: &Path) -> Result<()> {
    write_all(share_folder).map_err(|error| {
        Error::new(ErrorKind::Output, format!("cannot be written: {error}"))
            .with_path(share_folder)
            .with_source(error)
    })
}

fn write_all(share_folder: &Path) -> io::Result<()> {
    let man_folder = share_folder.join(MAN_PAGE_FOLDER);
    log::debug!("writing man pages into {}", man_folder.display());
    fs::create_dir_all(&man_folder)?;
    clap_mangen::generate_to(Cli::command(), man_folder)?;

    for file in COMPLETION_FILES {
        // The generator panics if a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(file.shell, &mut Cli::command(), "syncview", &mut script);

        let folder = share_folder.join(file.folder);
        log::debug!("writing completions into {}", folder.display());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(file.name), script)?;
    }
    Ok(())
}
