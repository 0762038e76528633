//! The HTTP source against a real server that misbehaves.

use std::io::Write;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;

use hitchless::*;

use crate::fixtures::pump_until;
use crate::server::{Server, send, send_whole};

fn hasty() -> HttpOptions {
    HttpOptions::default().with_retries(2, Duration::from_millis(1))
}

fn client(url: &str, options: HttpOptions) -> Builder {
    let source = HttpSource::with_options(url, options).unwrap();
    builder()
        .source(source)
        .loader_fn(&["txt"], |bytes| Ok(String::from_utf8_lossy(bytes).into_owned()))
}

fn get(server: &Server, options: HttpOptions, path: &str) -> Result<String> {
    client(&server.url, options)
        .build()
        .assets()
        .load::<String>(path)
        .wait()
        .map(|text| (*text).clone())
}

#[test]
fn a_path_stays_a_path_in_the_request() {
    let server = Server::new(|_, _, to| send_whole(to, "200 OK", b"hi"));
    let streamer =
        client(&format!("{}/?key=1", server.url), hasty().with_header("X-Game", "7")).build();
    streamer.assets().load_any("a b/é?#%\r\n.txt").wait().unwrap();
    let request = &server.requests()[0];
    assert!(
        request.starts_with("get /assets/a%20b/%c3%a9%3f%23%25%0d%0a.txt?key=1 http/1.1")
            && request.contains("x-game: 7"),
        "{request}"
    );
    assert!(HttpSource::with_options(&server.url, hasty().with_header("a", "b\r\nc: d")).is_err());
    assert!(HttpSource::new("ftp://127.0.0.1/").is_err());
}

#[test]
fn each_way_of_lacking_a_file_is_named_after_one_request() {
    for (status, words) in [
        ("404 X", "no such file: the server answered 404"),
        ("403 X", "403 Forbidden"),
        ("200 OK", "an HTML page"),
    ] {
        let server = Server::new(move |_, _, to| send_whole(to, status, b"<!DOCTYPE html><p>Oops"));
        let error = client(&server.url, hasty())
            .build()
            .assets()
            .load_any("a.png")
            .wait()
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("a.png: ") && error.contains(words) && server.requests().len() == 1,
            "{error}"
        );
    }
}

#[test]
fn passing_faults_are_tried_again_but_not_for_ever() {
    let server = Server::new(|number, _, to| match number {
        0 => send_whole(to, "503 Busy\nretry-after: 0", b""),
        1 => {}
        _ => send_whole(to, "200 OK", b"at last"),
    });
    assert_eq!(get(&server, hasty(), "a.txt").unwrap(), "at last");

    let server = Server::new(|_, _, to| send_whole(to, "500 Oops", b""));
    assert!(
        get(&server, hasty(), "a.txt")
            .unwrap_err()
            .cause()
            .ends_with("500 Internal Server Error (tries: 3)")
    );
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_server_that_asks_for_a_long_wait_is_not_asked_again() {
    for wait in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let server = Server::new(move |_, _, to| {
            send_whole(to, &format!("429 Slow\nretry-after: {wait}"), b"")
        });
        assert!(
            get(&server, hasty(), "a.txt").unwrap_err().cause().contains("asks to be left alone")
        );
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_silent_server_times_out_before_or_within_the_body() {
    for head in [None, Some("200 OK\ncontent-length: 9")] {
        let server = Server::new(move |_, _, to| {
            head.into_iter().for_each(|head| send(to, head, b"abc"));
            drop(to.read(&mut [0]));
        });
        let error =
            get(&server, hasty().with_timeout(Duration::from_millis(30)), "a.txt").unwrap_err();
        assert!(error.cause().contains("did not answer in time"), "{error}");
    }
}

#[test]
fn a_broken_download_resumes_only_if_the_rest_is_of_the_same_file() {
    let seconds = [
        ("206 Part\netag: \"1\"\ncontent-range: bytes 3-5/6", "def", "abcdef"),
        ("200 OK\netag: \"2\"", "newer", "newer"),
        ("206 Part\netag: \"2\"\ncontent-range: bytes 3-5/6", "XYZ", "afresh"),
        ("206 Part\netag: \"1\"\ncontent-range: bytes 2-5/6", "cdef", "afresh"),
    ];
    for (head, body, expected) in seconds {
        let server = Server::new(move |number, _, to| match number {
            0 => send(to, "200 OK\netag: \"1\"\ncontent-length: 6", b"abc"),
            1 => send_whole(to, head, body.as_bytes()),
            _ => send_whole(to, "200 OK", b"afresh"),
        });
        assert_eq!(get(&server, hasty(), "a.txt").unwrap(), expected);
        assert!(
            server.requests()[1].contains("range: bytes=3-")
                && server.requests()[1].contains("if-range: \"1\"")
        );
    }
}

#[test]
fn downloads_run_side_by_side_with_no_worker() {
    let all_here = Barrier::new(12);
    let server = Server::new(move |_, _, to| {
        all_here.wait();
        send_whole(to, "200 OK", b"x");
    });
    let mut streamer = client(&server.url, hasty()).workers(0).build();
    let batch = streamer.assets().preload((0..12).map(|n| format!("{n}.txt")));
    pump_until(&mut streamer, |_| batch.is_done());
    assert_eq!(batch.loaded(), 12);
}

#[test]
fn progress_follows_the_bytes_with_or_without_a_length_and_cancelling_hangs_up() {
    for (head, least) in [("200 OK\ncontent-length: 2000000", 0.3), ("200 OK", 0.2)] {
        let ((go_on, wait), (tell, hung_up)) = (mpsc::channel(), mpsc::channel());
        let wait = Mutex::new(wait);
        let server = Server::new(move |_, _, to| {
            send(to, head, &vec![b'a'; 1_000_000]);
            let () = wait.lock().unwrap().recv().unwrap();
            let has_failed = (0..900_000).any(|_| to.write_all(b"a").is_err());
            tell.send(has_failed).unwrap();
        });
        let mut streamer = client(&server.url, hasty()).workers(0).build();
        let file = streamer.assets().load_any("a.txt");
        pump_until(&mut streamer, |_| file.progress() > least);
        assert!(file.progress() < 0.5);
        drop(file);
        pump_until(&mut streamer, Streamer::is_idle);
        go_on.send(()).unwrap();
        assert!(hung_up.recv().unwrap());
    }
}

#[test]
fn gzip_is_unpacked_and_every_size_is_held_to_the_limit() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(&[b'a'; 5000]).unwrap();
    let packed = packed.finish().unwrap();
    let server = Server::new(move |_, head, to| match head {
        _ if head.contains("packed") => send_whole(to, "200 OK\ncontent-encoding: gzip", &packed),
        _ if head.contains("claimed") => send(to, "200 OK\ncontent-length: 99999999999999", b""),
        _ => send(to, "200 OK", &[0; 5000]),
    });
    assert_eq!(get(&server, hasty(), "packed.txt").unwrap(), "a".repeat(5000));
    let streamer =
        client(&server.url, hasty()).limits(Limits::default().with_file_bytes(1000)).build();
    for path in ["packed.txt", "claimed.txt", "endless.txt"] {
        assert!(
            streamer
                .assets()
                .load_any(path)
                .wait()
                .unwrap_err()
                .cause()
                .contains("limit file_bytes")
        );
    }
}

#[test]
fn the_cache_revalidates_survives_damage_and_keeps_to_its_limit() {
    let version = Arc::new(Mutex::new("\"1\""));
    let current = version.clone();
    let server = Server::new(move |_, head, to| match *current.lock().unwrap() {
        tag if head.contains(&format!("if-none-match: {tag}")) => send(to, "304 Same", b""),
        tag => send_whole(to, &format!("200 OK\netag: {tag}"), tag.repeat(100).as_bytes()),
    });
    let folder = tempfile::tempdir().unwrap();
    let fetch = |path: &str| get(&server, hasty().with_cache(folder.path(), 1000), path).unwrap();
    let files = || std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(fetch("a.txt"), fetch("a.txt"));
    assert!(server.requests().len() == 2 && server.requests()[1].contains("if-none-match"));

    *version.lock().unwrap() = "\"2\"";
    assert_eq!(fetch("a.txt"), "\"2\"".repeat(100));
    // As a power cut may leave it, beside the draft of a game that was killed.
    files().for_each(|file| {
        std::fs::File::options().write(true).open(file).unwrap().set_len(100).unwrap()
    });
    std::fs::write(folder.path().join("draft-1.hitchless-cache"), [0; 500]).unwrap();
    std::fs::write(folder.path().join("save"), "").unwrap();
    assert_eq!(fetch("a.txt"), "\"2\"".repeat(100));

    (0..9).for_each(|n| drop(fetch(&format!("{n}.txt"))));
    assert!(
        (300..=1000).contains(&files().map(|file| file.metadata().unwrap().len()).sum::<u64>())
    );
    assert!(
        folder.path().join("save").exists()
            && !folder.path().join("draft-1.hitchless-cache").exists()
    );
}

#[test]
#[allow(deprecated)]
fn https_works_with_a_trusted_certificate_only() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    let tls = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    let server = Server::with_tls(Some(tls.into()), |_, _, to| send_whole(to, "200 OK", b"secret"));
    assert_eq!(
        get(&server, hasty().with_root_certificate(own.cert.pem().as_bytes()), "a.txt").unwrap(),
        "secret"
    );
    assert!(get(&server, hasty(), "a.txt").unwrap_err().cause().contains("certificate"));
}

#[test]
fn stalled_downloads_hold_up_no_file_of_another_layer() {
    let server = Server::new(|_, _, to| drop(to.read(&mut [0])));
    let local = MemorySource::new();
    local.insert("here.png", crate::fixtures::red_png()).unwrap();
    let web = HttpSource::with_options(&server.url, hasty().with_concurrency(2)).unwrap();
    let mut streamer = builder().source(OverlaySource::new().with(web).with(local)).build();
    let far: Vec<_> = (0..40).map(|n| streamer.assets().load_any(&format!("{n}.png"))).collect();
    let near = streamer.assets().load_any("here.png");
    pump_until(&mut streamer, |_| near.is_ready() && server.requests().len() >= 2);
    assert!(server.requests().len() == 2 && !far.iter().any(AnyHandle::is_done));
}
