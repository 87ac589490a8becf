//! `syncview help-files`: man pages and shell completions, made from the command line's own definition.

use std::io;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use syncview::{Error, ErrorKind, Result};

use crate::args::Cli;

/// Where each shell looks, under a folder such as `/usr/share`.
const SHELLS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "syncview"),
    (Shell::Zsh, "zsh/site-functions", "_syncview"),
    (Shell::Fish, "fish/vendor_completions.d", "syncview.fish"),
];

fn write(share: &Path) -> io::Result<()> {
    let folder = |name: &str| std::fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(Cli::command(), folder("man/man1")?)?;
    for (shell, place, name) in SHELLS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "syncview", &mut script);
        std::fs::write(folder(place)?.join(name), script)?;
    }
    Ok(())
}

pub fn run(share: &Path) -> Result<()> {
    write(share).map_err(|error| {
        Error::new(
            ErrorKind::Output,
            format!("{}: cannot be written: {error}", share.display()),
        )
    })
}
