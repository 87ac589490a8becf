//! ONNX Runtime's errors as the library's.

use super::model_error;
use crate::cuda::Device;
use crate::{Error, ErrorKind};

const CUDA_CURE: &str = "install the driver, CUDA and cuDNN that it needs, as with \
                         `pip install 'onnxruntime-gpu[cuda,cudnn]'`";

/// The error for ONNX Runtime failing before it has seen a model.
pub(super) fn cannot_start(error: impl Into<ort::Error>) -> Error {
    let error = error.into();
    let cause = tidy_message(error.message());
    model_error(format!("ONNX Runtime cannot start: {cause}")).with_source(error)
}

pub(super) fn cuda_cannot_start(error: impl Into<ort::Error>) -> Error {
    let error = error.into();
    let message = format!(
        "ONNX Runtime's CUDA provider cannot start: {}; {CUDA_CURE}",
        tidy_message(error.message())
    );
    Error::new(ErrorKind::Gpu, message).with_source(error)
}

/// Whether the CUDA provider was refused because it is older than its option for TF32.
pub(super) fn lacks_tf32_option(error: &ort::Error) -> bool {
    let message = error.message();
    message.contains("Unknown provider option: \"use_tf32\"")
}

/// The error for a model that failed when it was tried out on `device`, or on the CPU. It is of the
/// kind [`ErrorKind::Gpu`] if it shows that CUDA is not installed as the provider needs it.
pub(super) fn trial_failure(error: ort::Error, device: Option<&Device>) -> Error {
    let is_installation = reports_broken_installation(error.message());
    let what_failed = match device {
        Some(_) => "ONNX Runtime's CUDA provider failed at its first run",
        None => "the model failed on a blank set",
    };
    let error = model_failure(what_failed, error, device);
    if is_installation && error.kind() == ErrorKind::Model {
        return blame_provider(error);
    }
    error
}

/// Makes the failure of a model's first run the CUDA provider's, unless it has a better cause.
pub(super) fn blame_provider(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Model => {
            Error::new(ErrorKind::Gpu, format!("{error}; {CUDA_CURE}")).with_source(error)
        }
        _ => error,
    }
}

/// The error for a model that failed to load on `device`, or on the CPU.
pub(super) fn load_failure(error: ort::Error, device: Option<&Device>) -> Error {
    if error.code() == ort::ErrorCode::InvalidProtobuf {
        let message = "not an ONNX model, or one that is cut short; export it as .onnx";
        return model_error(message).with_source(error);
    }
    model_failure("cannot be loaded", error, device)
}

/// The error for a model that failed on `device`, or on the CPU. It begins with `what_failed`.
pub(super) fn model_failure(
    what_failed: &str,
    error: ort::Error,
    device: Option<&Device>,
) -> Error {
    // If the device has been lost, that matters more than what the model was doing.
    if let Some(device) = device
        && let Err(fault) = device.synchronize()
    {
        return fault;
    }

    let cause = tidy_message(error.message());
    if !reports_lack_of_memory(&cause) {
        return model_error(format!("{what_failed}: {cause}")).with_source(error);
    }

    let free_memory = match device {
        Some(device) => format!("; {device} has {}", device.room()),
        None => String::new(),
    };
    let message =
        format!("{what_failed}: {cause}{free_memory}; choose a smaller size, or fewer cameras");
    Error::new(ErrorKind::OutOfMemory, message).with_source(error)
}

/// Whether one of ONNX Runtime's messages says that memory ran out.
///
/// This has to read the text, because ONNX Runtime has no code for it: it gives the same general
/// codes as for any other failure. The phrases are those of its own allocator, of CUDA and of C++.
fn reports_lack_of_memory(message: &str) -> bool {
    const PHRASES: [&str; 3] = ["Failed to allocate memory", "out of memory", "bad_alloc"];
    PHRASES.iter().any(|phrase| message.contains(phrase))
}

/// Whether one of ONNX Runtime's messages is one that no model or input can cause. The phrases are
/// those of CUDA, of cuDNN and cuBLAS, and of the system's loader.
fn reports_broken_installation(message: &str) -> bool {
    const PHRASES: [&str; 6] = [
        "driver version is insufficient",
        "no kernel image is available",
        "unsupported toolchain",
        "_STATUS_NOT_INITIALIZED",
        "_STATUS_SUBLIBRARY_",
        "cannot open shared object file",
    ];
    PHRASES.iter().any(|phrase| message.contains(phrase))
}

/// One of ONNX Runtime's messages on one line, without the places in its source that it names.
///
/// A place is written as `file.cc:123`, and is followed by a function's signature. What the user
/// needs comes before the first place and after the last signature.
fn tidy_message(message: &str) -> String {
    let words: Vec<&str> = message.split_whitespace().collect();
    let is_place = |word: &&str| word.contains(".cc:") || word.contains(".h:");

    if let Some(first_place) = words.iter().position(is_place)
        && let Some(last_place) = words.iter().rposition(is_place)
        && let Some(explanation) = after_signature(&words[last_place..].join(" "))
    {
        let mut kept = words[..first_place].to_vec();
        kept.push(explanation.trim_start());
        return kept.join(" ");
    }
    words.join(" ")
}

/// What follows the bracket that closes the first list of parameters in `text`.
fn after_signature(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth == 1 => return Some(&text[index + 1..]),
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_in_the_runtimes_source_are_left_out_of_a_message() {
        let message = "Status Message: /src/arena.cc:376 void* Arena::Allocate(size_t, \
                       std::function<void()>)\n  Failed to allocate memory for 64 bytes";

        let tidy = tidy_message(message);

        assert_eq!(
            tidy,
            "Status Message: Failed to allocate memory for 64 bytes"
        );
        assert!(reports_lack_of_memory(&tidy));
    }

    #[test]
    fn a_message_that_names_no_place_is_only_put_on_one_line() {
        let tidy = tidy_message("Got invalid dimensions\n (index 2)");

        assert_eq!(tidy, "Got invalid dimensions (index 2)");
        assert!(!reports_lack_of_memory(&tidy));
    }
}
