//! Keeping the passwords in URLs out of everything that is shown or stored.

/// A parameter is secret if its name contains one of these.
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

/// A URL with its password, and the values of parameters such as `passphrase` and `token`, replaced
/// by `***`. Anything else comes back unchanged.
pub fn redact(url: &str) -> String {
    let Some((scheme, mut rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let mut redacted = format!("{scheme}://");

    // People leave @ and / unescaped in their passwords, so the login runs to the last @. A user's
    // name has no / or ?, which tells a login from a colon and an @ in the path.
    if let Some((login, after_login)) = rest.rsplit_once('@')
        && let Some((user, _password)) = login.split_once(':')
        && !user.contains(['/', '?'])
    {
        redacted.extend([user, ":", MASK, "@"]);
        rest = after_login;
    }

    // Some cameras take their parameters in the path, so all the rest is searched.
    for field in rest.split_inclusive('&') {
        let Some(value_start) = secret_value_start(field) else {
            redacted.push_str(field);
            continue;
        };
        redacted.extend([&field[..value_start], MASK]);
        if field.ends_with('&') {
            redacted.push('&');
        }
    }
    redacted
}

/// Where the value of the first secret parameter in `field` begins. A secret may have any character
/// in it, so it is taken to run to the end of the field.
fn secret_value_start(field: &str) -> Option<usize> {
    for (equals_sign, _) in field.match_indices('=') {
        let name = field[..equals_sign].rsplit(['/', '?', ';', '=']).next()?;
        let name = name.to_ascii_lowercase();
        if SECRET_NAMES.iter().any(|secret| name.contains(secret)) {
            return Some(equals_sign + 1);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[track_caller]
    fn assert_redacted(url: &str, expected: &str) {
        assert_eq!(redact(url), expected);
        // A URL may pass through more than once on its way into a message.
        assert_eq!(redact(expected), expected);
    }

    #[test]
    fn the_password_of_a_login_is_hidden() {
        assert_redacted(
            "rtsp://admin:hunter2@cam:554/a",
            "rtsp://admin:***@cam:554/a",
        );
        assert_redacted("rtsp://admin:p@ss/w:rd?#@cam/a", "rtsp://admin:***@cam/a");
    }

    #[test]
    fn secret_parameters_are_hidden_in_the_query_and_in_the_path() {
        assert_redacted(
            "srt://cam:9000?mode=caller&passphrase=a/b=c&latency=9",
            "srt://cam:9000?mode=caller&passphrase=***&latency=9",
        );
        assert_redacted(
            "http://cam/v.cgi?user=a&PWD=b",
            "http://cam/v.cgi?user=a&PWD=***",
        );
        assert_redacted(
            "rtsp://cam/user=a_password=b_channel=1.sdp",
            "rtsp://cam/user=a_password=***",
        );
    }

    #[test]
    fn what_only_looks_like_a_secret_is_left_alone() {
        for url in [
            "udp://@239.0.0.1:1234",
            "rtsp://cam:554/monkey?channel=1",
            "clips/key=a:b@c.mp4",
        ] {
            assert_eq!(redact(url), url);
        }
    }
}
