//! Loading ONNX Runtime, once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Once};

use ort::environment::Environment;
use ort::ep::{CUDA, ExecutionProvider};
use ort::logging::LogLevel;

use super::{locate, unfit};
use crate::Result;

const CURE: &str = "run `pip install onnxruntime` (for CUDA, `pip install 'onnxruntime-gpu[cuda,cudnn]'`), \
                    or name the library of version 1.17 or later in ORT_DYLIB_PATH";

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
/// It is the library or folder in `ORT_DYLIB_PATH` if that is set. Otherwise it is looked for among the packages of the
/// `python3` on the path, in the active conda environment, where syncview is installed, and among the system's
/// libraries. One with the CUDA provider is preferred.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(load);
    RUNTIME.as_ref().map_err(Clone::clone)
}

fn load() -> Result<Runtime> {
    let named = std::env::var_os("ORT_DYLIB_PATH")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    let candidates = match &named {
        Some(path) if path.is_dir() && locate::library_in(path).is_none() => {
            return Err(unfit(format!(
                "ORT_DYLIB_PATH names {}, which holds no ONNX Runtime; {CURE}",
                path.display()
            )));
        }
        Some(path) => vec![
            locate::library_in(path)
                .or(path.canonicalize().ok())
                .unwrap_or(path.clone()),
        ],
        None => locate::candidates(),
    };
    let mut refusal = None;
    for path in candidates {
        match ort::init_from(&path) {
            Ok(builder) => return start(builder, path),
            Err(error) if named.is_some() || path.is_absolute() => {
                refusal = refusal.or(Some(why(&error)))
            }
            Err(_) => {}
        }
    }
    let cause = refusal.map_or("was not found".to_owned(), |refusal| {
        format!("cannot be used: {refusal}")
    });
    Err(unfit(format!(
        "ONNX Runtime{} {cause}; {CURE}",
        if named.is_some() {
            " in ORT_DYLIB_PATH"
        } else {
            ""
        }
    )))
}

fn why(error: &ort::LoadDynamicError) -> String {
    match error {
        ort::LoadDynamicError::Dlopen { error, path } => std::error::Error::source(error)
            .map_or_else(|| path.display().to_string(), ToString::to_string),
        error => error.to_string(),
    }
}

fn start(builder: ort::environment::EnvironmentBuilder, path: PathBuf) -> Result<Runtime> {
    // Its errors are returned as well as logged, so its log is only for those who look for it.
    let logger =
        Arc::new(|_: LogLevel, _: &str, _: &str, _: &str, message: &str| log::debug!("{message}"));
    let environment = builder
        .with_name("syncview")
        .with_telemetry(false)
        .with_logger(logger)
        .build();
    let environment =
        environment.map_err(|error| unfit(format!("ONNX Runtime cannot start: {error}")))?;
    environment.set_log_level(LogLevel::Warning);
    Ok(Runtime {
        path,
        has_cuda: CUDA::is_available().unwrap_or(false),
        environment,
    })
}

impl Runtime {
    /// Loads the CUDA libraries that pip put beside the runtime, where the system's loader does not look.
    pub(super) fn load_cuda_wheels(&self) {
        static ONCE: Once = Once::new();
        // Each comes after those that it needs.
        const NEEDED: [&str; 8] = [
            "cudart",
            "nvJitLink",
            "nvrtc",
            "cublasLt",
            "cublas",
            "curand",
            "cufft",
            "cudnn",
        ];
        ONCE.call_once(|| {
            let wheels = locate::entries(
                &self
                    .path
                    .ancestors()
                    .nth(3)
                    .unwrap_or(Path::new("/"))
                    .join("nvidia"),
            );
            let files: Vec<_> = wheels
                .iter()
                .flat_map(|wheel| locate::entries(&wheel.join("lib")))
                .collect();
            for file in NEEDED
                .iter()
                .flat_map(|name| files.iter().filter(|file| locate::is_library(file, name)))
            {
                // The provider names any library that it then lacks.
                let _ = ort::util::preload_dylib(file);
            }
        });
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runtime")
            .field("path", &self.path)
            .field("has_cuda", &self.has_cuda)
            .finish()
    }
}
