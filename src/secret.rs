//! Keeping the passwords in URLs out of everything that is shown or stored.

/// Parameters whose names contain one of these are secret.
const SECRET_NAMES: [&str; 8] = [
    "pass",
    "pwd",
    "token",
    "key",
    "secret",
    "auth",
    "sig",
    "credential",
];
const MASK: &str = "***";

/// A URL with its password, and the values of parameters such as `passphrase` and `token`, replaced by `***`. Anything
/// else comes back unchanged.
pub fn redact(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    // The last @ counts, since people leave theirs unescaped, and slashes too.
    let login = rest
        .rsplit_once('@')
        .and_then(|(login, place)| Some((login.split_once(':')?.0, place)));
    let (mut shown, rest) = match login.filter(|(user, _)| !user.contains(['/', '?'])) {
        Some((user, place)) => (format!("{scheme}://{user}:{MASK}@"), place),
        None => (format!("{scheme}://"), rest),
    };
    // Some cameras take their parameters in the path.
    for field in rest.split_inclusive('&') {
        let is_secret = |&(at, _): &(usize, &str)| {
            let name = field[..at]
                .rsplit(['/', '?', ';', '='])
                .next()
                .unwrap_or_default()
                .to_ascii_lowercase();
            SECRET_NAMES.iter().any(|secret| name.contains(secret))
        };
        match field.match_indices('=').find(is_secret) {
            Some((at, _)) => shown.extend([
                &field[..=at],
                MASK,
                if field.ends_with('&') { "&" } else { "" },
            ]),
            None => shown.push_str(field),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn passwords_go_wherever_they_are_written() {
        for (url, shown) in [
            (
                "rtsp://admin:hunter2@cam:554/a",
                "rtsp://admin:***@cam:554/a",
            ),
            ("rtsp://admin:p@ss/w:rd?#@cam/a", "rtsp://admin:***@cam/a"),
            (
                "srt://cam:9000?mode=caller&passphrase=a/b=c&latency=9",
                "srt://cam:9000?mode=caller&passphrase=***&latency=9",
            ),
            (
                "http://cam/v.cgi?user=a&PWD=b",
                "http://cam/v.cgi?user=a&PWD=***",
            ),
            (
                "rtsp://cam/user=a_password=b_channel=1.sdp",
                "rtsp://cam/user=a_password=***",
            ),
            ("udp://@239.0.0.1:1234", "udp://@239.0.0.1:1234"),
            (
                "rtsp://cam:554/monkey?channel=1",
                "rtsp://cam:554/monkey?channel=1",
            ),
            ("clips/key=a:b@c.mp4", "clips/key=a:b@c.mp4"),
        ] {
            assert_eq!(
                (super::redact(url), super::redact(shown)),
                (shown.to_owned(), shown.to_owned())
            );
        }
    }
}
