//! Loading ONNX Runtime, once.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Once};

use ort::LoadDynamicError;
use ort::environment::{Environment, EnvironmentBuilder};
use ort::ep::{CUDA, ExecutionProvider};
use ort::logging::LogLevel;

use super::{locate, model_error, ort_errors};
use crate::{Error, Result};

/// The environment variable that names the library, or its folder.
const PATH_VARIABLE: &str = "ORT_DYLIB_PATH";

const HOW_TO_INSTALL: &str = "run `pip install onnxruntime` (for CUDA, \
                              `pip install 'onnxruntime-gpu[cuda,cudnn]'`), or name the library \
                              of version 1.17 or later in ORT_DYLIB_PATH";

/// The ONNX Runtime that models run on.
#[non_exhaustive]
pub struct Runtime {
    /// Its library.
    pub path: PathBuf,
    /// Whether it was built with the CUDA provider.
    pub has_cuda: bool,
    pub(super) environment: Environment,
}

/// Loads ONNX Runtime unless that has been done.
///
/// It is the library or folder in `ORT_DYLIB_PATH` if that is set. Otherwise it is looked for among
/// the packages of the `python3` on the path, in the active conda environment, where syncview is
/// installed, and among the system's libraries. One with the CUDA provider is preferred.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(load);
    RUNTIME.as_ref().map_err(Clone::clone)
}

fn load() -> Result<Runtime> {
    match std::env::var_os(PATH_VARIABLE) {
        Some(path) if !path.is_empty() => load_named(Path::new(&path)),
        _ => load_first_found(),
    }
}

fn load_named(named: &Path) -> Result<Runtime> {
    log::debug!("{PATH_VARIABLE} names {}", named.display());
    let path = if named.is_dir() {
        locate::runtime_in(named).ok_or_else(|| {
            model_error(format!(
                "{PATH_VARIABLE} names {}, which holds no ONNX Runtime; {HOW_TO_INSTALL}",
                named.display()
            ))
        })?
    } else {
        // A name that is no file here is left for the system's loader to look for.
        named.canonicalize().unwrap_or_else(|_| named.to_owned())
    };

    match ort::init_from(&path) {
        Ok(builder) => start(builder, path),
        Err(error) => Err(unusable(&format!("ONNX Runtime in {PATH_VARIABLE}"), error)),
    }
}

fn load_first_found() -> Result<Runtime> {
    let mut first_failure = None;
    for path in locate::candidates() {
        let error = match ort::init_from(&path) {
            Ok(builder) => return start(builder, path),
            Err(error) => error,
        };
        log::debug!("passing over {}: {}", path.display(), load_failure(&error));

        // A bare name was only a guess, so its failure is not worth telling the user.
        if path.is_absolute() {
            first_failure.get_or_insert(error);
        }
    }

    Err(match first_failure {
        Some(error) => unusable("ONNX Runtime", error),
        None => model_error(format!("ONNX Runtime was not found; {HOW_TO_INSTALL}")),
    })
}

fn unusable(subject: &str, error: LoadDynamicError) -> Error {
    let cause = load_failure(&error);
    model_error(format!(
        "{subject} cannot be used: {cause}; {HOW_TO_INSTALL}"
    ))
    .with_source(error)
}

/// Why a library could not be loaded, in the words of the system's loader where it gave any.
fn load_failure(error: &LoadDynamicError) -> String {
    let LoadDynamicError::Dlopen { error, path } = error else {
        return error.to_string();
    };
    match std::error::Error::source(error) {
        Some(cause) => cause.to_string(),
        None => path.display().to_string(),
    }
}

fn start(builder: EnvironmentBuilder, path: PathBuf) -> Result<Runtime> {
    // ONNX Runtime logs the errors that it also returns, so its log is only shown for debugging.
    let logger =
        Arc::new(|_: LogLevel, _: &str, _: &str, _: &str, message: &str| log::debug!("{message}"));
    let environment = builder
        .with_name("syncview")
        .with_telemetry(false)
        .with_logger(logger)
        .build()
        .map_err(ort_errors::cannot_start)?;
    environment.set_log_level(LogLevel::Warning);

    let has_cuda = CUDA::is_available().unwrap_or(false);
    log::debug!(
        "using ONNX Runtime from {}, which has {} CUDA provider",
        path.display(),
        if has_cuda { "the" } else { "no" }
    );
    Ok(Runtime {
        path,
        has_cuda,
        environment,
    })
}

impl Runtime {
    /// Loads the CUDA libraries that pip put beside the runtime, where the system's loader does not
    /// look.
    pub(super) fn load_cuda_wheels(&self) {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            for library in locate::cuda_wheel_libraries(&self.path) {
                // A failure may not matter. If it does, the provider names the library it lacks.
                match ort::util::preload_dylib(&library) {
                    Ok(()) => log::debug!("loaded {}", library.display()),
                    Err(error) => log::debug!("cannot load {}: {error}", library.display()),
                }
            }
        });
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime")
            .field("path", &self.path)
            .field("has_cuda", &self.has_cuda)
            .finish()
    }
}
