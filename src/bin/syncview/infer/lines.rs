//! The file of lines, and the folder beside it for large outputs.

use std::path::{Path, PathBuf};

use syncview::infer::{Number, Output};
use syncview::{Destination, Error, ErrorKind, FrameSet, Result};

use super::results::{self, Found};
use crate::args::Infer;
use crate::{npy, sets};

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::new(ErrorKind::Output, format!("{}: cannot be written: {error}", path.display()))
}

/// The files in a folder that are named as a run names them.
fn arrays_in(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".npy") && name.splitn(3, '-').filter(|part| part.parse::<u64>().is_ok()).count() == 2
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_ours).collect()
}

/// Large outputs wait in a hidden folder until the lines that name them are complete.
struct Arrays {
    folder: PathBuf,
    staged: Option<tempfile::TempDir>,
}

impl Arrays {
    fn write(&mut self, name: &str, output: &Output) -> Result<()> {
        let beside = self.folder.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let staged = self.staged.take().map_or_else(|| tempfile::TempDir::with_prefix_in(".syncview-", beside), Ok);
        let staged = self.staged.insert(staged.map_err(|error| unwritable(&self.folder, &error))?);
        let letter = match output.number {
            Number::Float(_) => 'f',
            Number::Signed(_) => 'i',
            Number::Bool => 'b',
            _ => 'u',
        };
        let header = npy::header((letter, output.number.bytes()), &output.shape);
        let written = std::fs::write(staged.path().join(name), [&header[..], &output.bytes].concat());
        written.map_err(|error| unwritable(&self.folder.join(name), &error))
    }

    fn finish(self) -> std::io::Result<()> {
        arrays_in(&self.folder).iter().try_for_each(std::fs::remove_file)?;
        let Some(staged) = self.staged else { return Ok(()) };
        std::fs::create_dir_all(&self.folder)?;
        let place = |file: &PathBuf| std::fs::rename(file, self.folder.join(file.file_name().unwrap_or_default()));
        arrays_in(staged.path()).iter().try_for_each(place)
    }
}

pub struct Lines {
    output: npy::Output,
    /// `None` where the lines go into a pipe, and so hold everything.
    arrays: Option<Arrays>,
}

impl Lines {
    pub fn create(path: &Path, args: &Infer) -> Result<Self> {
        let output = npy::Output::new(Destination::new(path, args.overwrite, args.files())?)?;
        let is_pipe = path == Path::new("-") || path.metadata().is_ok_and(|metadata| !metadata.is_file());
        let folder = path.with_extension("arrays");
        if !is_pipe && !args.overwrite && !arrays_in(&folder).is_empty() {
            let cure = "choose another name, or replace them with -y";
            return Err(Error::new(
                ErrorKind::Output,
                format!("{}: holds an earlier run's arrays; {cure}", folder.display()),
            ));
        }
        Ok(Self { output, arrays: (!is_pipe).then_some(Arrays { folder, staged: None }) })
    }

    pub fn write(&mut self, set: &FrameSet, found: &Result<Found>) -> Result<()> {
        if let (Some(arrays), Ok(Found::Raw(outputs))) = (&mut self.arrays, found) {
            for (index, output) in outputs.iter().enumerate().filter(|(_, output)| results::is_large(output)) {
                arrays.write(&results::file_name(set.number, index, output), output)?;
            }
        }
        self.output.write(|out| {
            sets::json_with(out, set, |out| match found {
                Ok(found) => {
                    write!(out, r#","results":"#).and_then(|()| found.write(out, set.number, self.arrays.is_some()))
                }
                Err(error) => write!(out, r#","results":null,"error":{}"#, serde_json::json!(error.to_string())),
            })?;
            if self.arrays.is_none() { out.flush() } else { Ok(()) }
        })
    }

    /// Makes the lines so far outlast the program.
    pub fn publish(&mut self) -> Result<()> {
        self.output.publish()
    }

    pub fn finish(self) -> Result<()> {
        let destination = self.output.close()?;
        if let Some(arrays) = self.arrays {
            let folder = arrays.folder.clone();
            arrays.finish().map_err(|error| unwritable(&folder, &error))?;
        }
        destination.finish()
    }
}
