use std::error::Error as _;
use std::io;

use super::*;

#[test]
fn a_front_end_names_the_settings_that_it_knows() {
    let error = Error::new(ErrorKind::Input, "has no {} frames")
        .with_input(2)
        .with_cure("check {} and {}", &[Setting::Start, Setting::Span]);
    assert_eq!(
        error.to_string(),
        "input 2: has no {} frames; check the start option and the span option"
    );

    let worded = error.worded(|setting| (setting == Setting::Span).then(|| "span=".to_owned()));
    assert_eq!(
        worded,
        "input 2: has no {} frames; check the start option and span="
    );
}

#[test]
fn a_password_is_in_no_view_of_an_error() {
    let error = Error::new(ErrorKind::Input, "refused").with_path("rtsp://admin:hunter2@cam/a");
    assert_eq!(error.path(), Some(Path::new("rtsp://admin:***@cam/a")));
    assert_eq!(error.to_string(), "rtsp://admin:***@cam/a: refused");
    assert!(!format!("{error:?}").contains("hunter2"));
}

#[test]
fn a_clone_keeps_the_source_and_is_equal() {
    let cause = io::Error::from(io::ErrorKind::PermissionDenied);
    let error = Error::new(ErrorKind::Output, "cannot be written").with_source(cause);
    let clone = error.clone();
    assert_eq!(clone, error);

    let source = clone.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::PermissionDenied);
}
