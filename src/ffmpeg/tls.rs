//! Which certificates FFmpeg's TLS accepts, and why it has refused one.

use std::cell::Cell;
use std::path::PathBuf;

use ffmpeg_next::Dictionary;

thread_local! {
    /// FFmpeg's error for a refusal is just EIO, so the cause is taken from its log.
    static LOGGED_REFUSAL: Cell<Option<Refusal>> = const { Cell::new(None) };
}

/// Which servers an input trusts. By default, those that the system does.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trust {
    pub accepts_any: bool,
    /// The certificates to trust in place of the system's.
    pub authorities: Option<PathBuf>,
    /// The name that a certificate must have, in place of the address's host.
    pub name: Option<String>,
}

impl Trust {
    /// Adds the options for one connection. FFmpeg's default differs between its versions.
    pub(super) fn set_options(&self, options: &mut Dictionary<'_>) {
        options.set("tls_verify", if self.accepts_any { "0" } else { "1" });
        if let Some(file) = &self.authorities {
            options.set("ca_file", &file.to_string_lossy());
        }
        if let Some(name) = &self.name {
            options.set("verifyhost", name);
        }
    }
}

/// Why a TLS connection was not made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// No trusted authority has signed the certificate, or it has expired.
    Untrusted,
    WrongName,
    /// FFmpeg was about to connect by itself, where it takes no options and so checks nothing.
    Uncheckable,
}

/// Takes note of an error that the TLS protocol has logged on this thread.
///
/// Only the wording of a failure depends on this. The connection is refused in any case.
pub(super) fn note_logged_error(message: &str) {
    let message = message.to_ascii_lowercase();
    let refusal = if message.contains("on blacklist") {
        Refusal::Uncheckable
    } else if !message.contains("certificate") {
        return;
    } else if message.contains("hostname") {
        Refusal::WrongName
    } else if message.contains("verif") {
        Refusal::Untrusted
    } else {
        return;
    };
    LOGGED_REFUSAL.set(Some(refusal));
}

/// The refusal that has been logged on this thread since the last call.
pub(super) fn take_refusal() -> Option<Refusal> {
    LOGGED_REFUSAL.take()
}
