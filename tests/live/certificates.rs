//! No TLS connection is used unless its certificate is trusted, and every cure that is named works.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use syncview::{Input, Session, Setting};

use crate::protocols::send_h264;
use crate::run::{LiveRun, assert_outcome};
use crate::servers::Server;
use crate::support::rtsp::{Camera, free_port};
use crate::support::{Folder, SYNCVIEW, eventually};
use crate::web::{folder_with_playlist, frames};

const UNTRUSTED: &str = "not signed by a trusted authority, or has expired; \
    trust one that is still valid with --tls-ca 0=FILE, or accept any with --tls-no-verify";
const WRONG_NAME: &str = "is for another host name; \
    give the name that it is for with --tls-name 0=NAME, or accept any with --tls-no-verify";
const UNCHECKABLE: &str = "gives no way to check";

/// Makes these certificates, each with its key:
///
/// - `authority`, which signs `good` for 127.0.0.1;
/// - `forged`, which is for 127.0.0.1 too, and signed by itself;
/// - `camera`, which is signed by itself and has only the name `IPCAM`, as cameras' often do.
fn make_certificates(folder: &Folder) {
    let loopback = "-addext subjectAltName=IP:127.0.0.1";
    let signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE";
    for (name, options) in [
        ("authority", "-subj /CN=authority".to_owned()),
        ("good", format!("-subj /CN=good {loopback} {signed}")),
        ("forged", format!("-subj /CN=forged {loopback}")),
        ("camera", "-subj /CN=IPCAM".to_owned()),
    ] {
        let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
        folder.run(
            "openssl",
            &format!("req -x509 {key} {options} -out {name}.pem"),
        );
    }
}

/// The playlist's folder, served plainly and with two of the certificates.
struct Site {
    folder: Folder,
    plain: Server,
    good: Server,
    forged: Server,
}

impl Site {
    fn start() -> Self {
        let folder = folder_with_playlist();
        make_certificates(&folder);
        let plain = Server::web(&folder);
        Self {
            good: Server::tls(&folder, "good", plain.port),
            forged: Server::tls(&folder, "forged", plain.port),
            plain,
            folder,
        }
    }

    /// Checks that an input which leads to the forged server is refused before that hears anything,
    /// and that it is read whole with these options.
    #[track_caller]
    fn assert_needs(&self, url: &str, cause: &str, cure: &str) {
        self.folder.write("forged.heard", "");
        assert_refused(
            &self.folder,
            &format!("{url} --tls-ca 0=authority.pem"),
            cause,
        );
        assert_eq!(self.folder.text("forged.heard"), "", "{url}");
        self.assert_read_whole(&format!("{url} {cure}"));
    }

    #[track_caller]
    fn assert_read_whole(&self, arguments: &str) {
        assert_eq!(frames(&self.folder, arguments), Vec::from_iter(0..100));
    }
}

#[track_caller]
fn assert_refused(folder: &Folder, arguments: &str, cause: &str) {
    let mut command = folder.command(SYNCVIEW, &format!("sets {arguments}"));
    assert_outcome(&mut command, 1, cause);
}

/// Waits until a live input gives frames.
fn assert_runs(folder: &Folder, arguments: &str) {
    let mut run = LiveRun::start(folder, &format!("sets {arguments} --latency 1"));
    run.wait_for_all_inputs();
    run.interrupt();
}

#[test]
fn a_file_is_checked_also_after_a_redirection() {
    let site = Site::start();
    let good = site.good.url("https", "a.ts");
    assert_refused(&site.folder, &good, UNTRUSTED);
    site.assert_read_whole(&format!("{good} --tls-ca 0=authority.pem"));

    let forged = site.forged.url("https", "a.ts");
    site.assert_needs(&forged, UNTRUSTED, "--tls-no-verify");
    site.folder
        .write("moved.ts.status", format!("302 {forged}"));
    let moved = site.plain.url("http", "moved.ts");
    site.assert_needs(&moved, UNTRUSTED, "--tls-ca 0=forged.pem");

    // Printing FFmpeg's log does not hide the cause that is taken from it.
    let mut command = site.folder.command(SYNCVIEW, &format!("sets {forged}"));
    let printed = assert_outcome(command.env("SYNCVIEW_FFMPEG_LOG", "1"), 1, UNTRUSTED);
    assert!(printed.contains("[tls @"), "{printed}");
}

#[test]
fn every_part_of_an_hls_playlist_is_checked() {
    let site = Site::start();
    let folder = &site.folder;
    let forged = |name| site.forged.url("https", name);
    let good = site.good.url("https", "done.m3u8");
    site.assert_read_whole(&format!("{good} --tls-ca 0=authority.pem"));

    // FFmpeg would skip a segment that it cannot fetch.
    let playlist = folder.text("done.m3u8");
    folder.write(
        "first.m3u8",
        playlist.replace("done0.ts", &forged("done0.ts")),
    );
    folder.write(
        "last.m3u8",
        playlist.replace("done3.ts", &forged("done3.ts")),
    );
    let variant = forged("done.m3u8");
    folder.write(
        "master.m3u8",
        format!("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{variant}\n"),
    );
    folder.write("key", [7; 16]);
    folder.write("key.txt", format!("{}\nkey\n", forged("key")));
    folder.ffmpeg("-i a.ts -c copy -hls_key_info_file key.txt -hls_playlist_type vod secret.m3u8");

    folder.write(
        "both.pem",
        folder.text("authority.pem") + &folder.text("forged.pem"),
    );
    for name in ["first.m3u8", "last.m3u8", "master.m3u8", "secret.m3u8"] {
        site.assert_needs(
            &site.good.url("https", name),
            UNTRUSTED,
            "--tls-ca 0=both.pem",
        );
    }
    site.assert_needs(
        &site.plain.url("http", "last.m3u8"),
        UNTRUSTED,
        "--tls-no-verify",
    );
}

#[test]
fn dash_is_checked_on_its_own_server_and_refused_where_it_leads_to_another() {
    let site = Site::start();
    let folder = &site.folder;
    folder.ffmpeg("-i a.ts -c copy -tag:v avc1 -seg_duration 1 a.mpd");
    let good = site.good.url("https", "a.mpd");
    site.assert_read_whole(&format!("{good} --tls-ca 0=authority.pem"));

    // The server sees nothing of the relay.
    let heard = folder.text("good.heard");
    let mut hosts = heard.lines().filter(|line| line.starts_with("Host:"));
    let own_host = format!("Host: 127.0.0.1:{}", site.good.port);
    assert!(
        heard.contains(".m4s") && hosts.all(|host| host == own_host),
        "{heard}"
    );

    let base = format!("<BaseURL>{}</BaseURL><Period", site.forged.url("https", ""));
    folder.write("away.mpd", folder.text("a.mpd").replace("<Period", &base));
    site.assert_needs(
        &site.good.url("https", "away.mpd"),
        UNCHECKABLE,
        "--tls-no-verify",
    );
}

#[test]
fn an_rtsps_camera_is_checked_for_its_signature_and_its_name() {
    let folder = Folder::new();
    make_certificates(&folder);
    let camera = Camera::start(0, "--password hunter2");
    let front = Server::tls(&folder, "camera", camera.port);
    let url = front.url("rtsps", "cam").replace("//", "//admin:hunter2@");

    assert_refused(&folder, &url, UNTRUSTED);
    let trusting = format!("{url} --tls-ca 0=camera.pem");
    assert_refused(&folder, &trusting, WRONG_NAME);
    assert_refused(
        &folder,
        &format!("{trusting} --tls-name 0=other"),
        WRONG_NAME,
    );
    assert_eq!(folder.text("camera.heard"), "");

    // The video stays inside TLS, whatever transport is asked for.
    assert_runs(
        &folder,
        &format!("{trusting} --tls-name 0=IPCAM --rtsp-transport udp"),
    );
    let heard = folder.text("camera.heard");
    assert!(heard.contains("Transport: RTP/AVP/TCP"), "{heard}");
    assert_runs(&folder, &format!("{url} --tls-no-verify"));
}

#[test]
fn an_rtsp_camera_cannot_redirect_to_tls_that_is_not_checked() {
    let folder = Folder::new();
    make_certificates(&folder);
    let forged = Server::tls(&folder, "forged", free_port());
    let location = forged.url("rtsps", "cam");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("rtsp://{}/cam", listener.local_addr().unwrap());
    let redirector = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let mut request = BufReader::new(&client).lines();
        request.find(|line| line.as_ref().unwrap().is_empty());
        write!(
            client,
            "RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: {location}\r\n\r\n"
        )
        .unwrap();
    });

    assert_refused(&folder, &url, UNCHECKABLE);
    redirector.join().unwrap();
}

#[test]
fn an_rtmps_stream_is_checked_and_its_server_is_told_its_own_address() {
    let folder = Folder::new();
    make_certificates(&folder);
    let port = free_port();
    let _sender = send_h264(
        &folder,
        &format!("-f flv -listen 1 rtmp://127.0.0.1:{port}/live/a"),
    );
    let front = Server::tls(&folder, "good", port);
    let url = front.url("rtmps", "live/a");

    assert_refused(&folder, &url, UNTRUSTED);
    let trusting = format!("{url} --tls-ca 0=authority.pem");
    assert_refused(
        &folder,
        &format!("{trusting} --tls-name 0=other"),
        WRONG_NAME,
    );
    assert_eq!(folder.text("good.heard"), "");

    assert_runs(&folder, &trusting);
    let heard = folder.text("good.heard");
    assert!(heard.contains(&front.url("rtmps", "live")), "{heard:?}");
}

#[test]
fn a_camera_that_comes_back_with_a_forged_certificate_is_not_used() {
    let folder = Folder::new();
    make_certificates(&folder);
    let camera = Camera::start(0, "");
    let port = free_port();
    let front = Server::tls_on(port, &folder, "good", camera.port);
    let url = front.url("rtsps", "cam");
    let mut run = LiveRun::start(&folder, &format!("sets {url} --tls-ca 0=authority.pem"));
    run.wait_for_all_inputs();

    drop(front);
    let _forged = Server::tls_on(port, &folder, "forged", camera.port);
    run.wait_for_message("not signed by a trusted authority");
    assert_eq!(folder.text("forged.heard"), "");
    run.interrupt();
}

#[test]
fn the_library_checks_by_default_and_names_the_settings() {
    let folder = Folder::new();
    make_certificates(&folder);
    let camera = Camera::start(0, "");
    let front = Server::tls(&folder, "camera", camera.port);
    let input = Input::new(front.url("rtsps", "cam"));
    let open = |input: Input| Session::builder().input(input).open();

    let error = open(input.clone()).unwrap_err();
    assert_eq!(error.settings(), [Setting::TlsCa, Setting::TlsVerify]);
    assert_eq!(error.input(), Some(0));

    let trusting = input.tls_ca(folder.path("camera.pem"));
    let error = open(trusting.clone()).unwrap_err();
    assert_eq!(error.settings(), [Setting::TlsName, Setting::TlsVerify]);

    let mut session = open(trusting.tls_name("IPCAM")).unwrap();
    eventually("a frame", || {
        let set = session.next().unwrap().unwrap();
        set.slots[0].value().map(drop).ok_or("none".to_owned())
    });
}

#[test]
fn a_file_without_certificates_is_refused_before_connecting() {
    let folder = Folder::new();
    make_certificates(&folder);
    folder.run("openssl", "x509 -in good.pem -outform der -out good.der");
    let url = format!("rtsps://127.0.0.1:{}/cam", free_port());

    for (file, cause) in [("absent.pem", "is not a file"), ("good.der", "in PEM form")] {
        let mut command = folder.command(SYNCVIEW, &format!("sets {url} --tls-ca 0={file}"));
        assert_outcome(&mut command, 2, cause);
    }
}
