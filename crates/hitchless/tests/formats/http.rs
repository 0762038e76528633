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
            if let Some(head) = head {
                send(to, head, b"abc");
            }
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
fn a_server_that_ignores_if_range_never_gives_half_of_each_version() {
    let dated = |day: u8| format!("last-modified: Mon, 0{day} Jun 2026 10:00:00 GMT");
    let cases = [
        (dated(1), dated(1), "abcdef"),
        (dated(1), dated(2), "afresh"),
        (dated(1), "x: y".into(), "afresh"),
        ("etag: \"1\"".into(), "x: y".into(), "afresh"),
    ];
    for (first, second, expected) in cases {
        let server = Server::new(move |number, _, to| match number {
            0 => send(to, &format!("200 OK\n{first}\ncontent-length: 6"), b"abc"),
            1 => send_whole(to, &format!("206 Part\n{second}\ncontent-range: bytes 3-5/6"), b"def"),
            _ => send_whole(to, "200 OK", b"afresh"),
        });
        assert_eq!(get(&server, hasty(), "a.txt").unwrap(), expected);
    }
}

#[test]
fn the_cache_tells_queries_apart() {
    let server = Server::new(|_, head, to| match head {
        _ if head.contains("if-none-match") => send(to, "304 Same", b""),
        _ => {
            send_whole(to, "200 OK\netag: \"1\"", if head.contains("=de") { b"de" } else { b"en" })
        }
    });
    let folder = tempfile::tempdir().unwrap();
    for language in ["en", "de", "en", "de"] {
        let url = format!("{}?lang={language}", server.url);
        let streamer = client(&url, hasty().with_cache(folder.path(), 1000)).build();
        assert_eq!(*streamer.assets().load::<String>("a.txt").wait().unwrap(), language);
    }
    assert!(server.requests()[3].contains("if-none-match"));
}

#[test]
fn two_users_of_one_cache_keep_near_its_limit() {
    let server = Server::new(|_, _, to| send_whole(to, "200 OK\netag: \"1\"", &[b'a'; 100]));
    let folder = tempfile::tempdir().unwrap();
    let users =
        [0; 2].map(|_| client(&server.url, hasty().with_cache(folder.path(), 4000)).build());
    for number in 0..80 {
        users[number % 2].assets().load_any(&format!("{number}.txt")).wait().unwrap();
        let files = std::fs::read_dir(folder.path()).unwrap();
        let used: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
        assert!(used <= 4400, "{used}");
    }
}

#[test]
fn the_game_s_headers_follow_a_redirect_on_its_own_server_only() {
    let other = Server::new(|_, _, to| send_whole(to, "200 OK", b"there"));
    let away = format!("307 Go\nlocation: {}/c.txt?sig=a|b", other.url);
    let own = Server::new(move |number, _, to| {
        send_whole(to, if number == 0 { "302 Go\nlocation: ../v2/b.txt" } else { &away }, b"");
    });
    let options = hasty().with_header("Authorization", "secret").with_header("X-Api-Key", "secret");
    assert!(!format!("{options:?}").contains("secret"));
    assert_eq!(get(&own, options, "a.txt").unwrap(), "there");
    let (second, third) = (&own.requests()[1], &other.requests()[0]);
    assert!(
        second.starts_with("get /v2/b.txt ") && second.matches("secret").count() == 2,
        "{second}"
    );
    assert!(
        third.starts_with("get /assets/c.txt?sig=a|b ") && !third.contains("secret"),
        "{third}"
    );
}

#[test]
fn a_redirect_that_leads_nowhere_is_an_error_without_the_query() {
    for location in ["a.txt?sig=secret", "ftp://127.0.0.1/a?sig=secret", "http://[?sig=secret"] {
        let server = Server::new(move |_, _, to| {
            send_whole(to, &format!("302 Go\nlocation: {location}"), b"");
        });
        let error = get(&server, hasty(), "a.txt").unwrap_err().to_string();
        assert!(error.contains("redirect") && !error.contains("secret"), "{error}");
    }
}

#[test]
fn an_encoding_that_names_no_compression_is_passed_over() {
    let with = |encoding: &'static str, body: Vec<u8>| {
        let head = format!("200 OK\ncontent-encoding: {encoding}");
        get(&Server::new(move |_, _, to| send_whole(to, &head, &body)), hasty(), "a.txt")
    };
    for encoding in ["", "aws-chunked", "UTF-8"] {
        assert_eq!(with(encoding, "hi".into()).unwrap(), "hi");
    }
    assert_eq!(with("gzip, aws-chunked", gzip(b"hi")).unwrap(), "hi");
    assert!(with("br", "hi".into()).unwrap_err().cause().contains("encoding br"));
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
    let packed = gzip(&[b'a'; 5000]);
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
    let other = rcgen::generate_simple_self_signed(["other".into()]).unwrap();
    let trusting = hasty().with_root_certificate((other.cert.pem() + &own.cert.pem()).as_bytes());
    assert_eq!(get(&server, trusting, "a.txt").unwrap(), "secret");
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

const MIB: usize = 1 << 20;

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(plain).unwrap();
    packed.finish().unwrap()
}

/// Makes a texture of 1 MiB from a file of up to that size, as a picture's decoder does.
struct RawLoader;

impl Loader for RawLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["raw"]
    }

    async fn load(&self, ctx: &LoadContext, _: &TextureSettings) -> Result<Texture> {
        let file = ctx.read().await?;
        let mut pixels = ctx.buffer(MIB as u64).await?;
        pixels[..file.len()].copy_from_slice(&file);
        ctx.upload_texture(TextureDesc::new(512, 512, TextureFormat::Rgba8), pixels.freeze(), false)
    }
}

/// The most MiB in flight while files come faster than they are uploaded.
fn most_in_flight(server: &Server, options: HttpOptions, files: usize) -> u64 {
    let mut streamer = client(&server.url, options)
        .loader(RawLoader)
        .in_flight_limit(2 * MIB as u64)
        .budget(Budget::default().with_byte_cap(MIB as u64 / 2))
        .build();
    let batch = streamer.assets().preload((0..files).map(|n| format!("{n}.raw")));
    // Nothing is uploaded meanwhile.
    std::thread::sleep(Duration::from_millis(500));
    let mut most = 0;
    pump_until(&mut streamer, |streamer| {
        most = most.max(streamer.stats().in_flight_bytes);
        batch.is_done()
    });
    assert_eq!((batch.loaded(), batch.failures()), (files, vec![]));
    most / MIB as u64
}

#[test]
fn downloads_keep_to_the_in_flight_limit_however_their_size_becomes_known() {
    let plain = vec![7; MIB];
    let serve = |head: String, body: Vec<u8>| {
        Server::new(move |_, request, to| match request.contains("if-none-match") {
            true => send(to, "304 Same", b""),
            false => send(to, &head, &body),
        })
    };
    let with_length = serve(format!("200 OK\netag: \"1\"\ncontent-length: {MIB}"), plain.clone());
    let packed = serve("200 OK\ncontent-encoding: gzip".into(), gzip(&plain));
    let without_length = serve("200 OK".into(), plain);
    let small = serve("200 OK\ncontent-length: 200000".into(), vec![7; 200_000]);
    let folder = tempfile::tempdir().unwrap();
    let cached = hasty().with_cache(folder.path(), 1 << 30);
    let peaks = [
        most_in_flight(&with_length, cached.clone(), 60),
        most_in_flight(&with_length, cached, 60),
        most_in_flight(&packed, hasty(), 60),
        most_in_flight(&without_length, hasty(), 60),
        most_in_flight(&small, hasty(), 150),
    ];
    assert!(with_length.requests()[60..].iter().all(|request| request.contains("if-none-match")));
    assert!(peaks.iter().all(|&peak| peak <= 12), "{peaks:?}");
}

#[test]
fn a_download_that_waits_for_room_neither_times_out_nor_uses_up_its_tries() {
    let (go_on, wait) = mpsc::channel();
    let wait = Mutex::new(wait);
    let server = Server::new(move |number, _, to| match number {
        // The first file takes all the room, and trickles in until it is told to end.
        0 => {
            send(to, &format!("200 OK\ncontent-length: {}", 2 * MIB), &vec![b'a'; MIB]);
            let mut left = MIB;
            while wait.lock().unwrap().recv_timeout(Duration::from_millis(10)).is_err() {
                to.write_all(b"a").unwrap();
                left -= 1;
            }
            to.write_all(&vec![b'a'; left]).unwrap();
        }
        // The server does not wait for the second.
        1 => send(to, &format!("200 OK\ncontent-length: {MIB}"), b""),
        _ => send_whole(to, "200 OK", &vec![b'b'; MIB]),
    });
    let timeout = Duration::from_millis(500);
    let options = hasty().with_timeout(timeout).with_retries(0, Duration::ZERO);
    let mut streamer = client(&server.url, options).in_flight_limit(MIB as u64).build();
    let first = streamer.assets().load::<String>("a.txt");
    pump_until(&mut streamer, |_| first.progress() > 0.1);
    let second = streamer.assets().load::<String>("b.txt");
    pump_until(&mut streamer, |_| server.requests().len() == 2);
    std::thread::sleep(2 * timeout);
    assert!(!second.is_done());
    go_on.send(()).unwrap();
    assert_eq!((first.wait().unwrap().len(), second.wait().unwrap().len()), (2 * MIB, MIB));
}

#[test]
fn small_files_are_downloaded_side_by_side_however_low_the_in_flight_limit_is() {
    let all_here = Barrier::new(12);
    let server = Server::new(move |_, _, to| {
        send(to, "200 OK\ncontent-length: 20000", &[b'a'; 10_000]);
        all_here.wait();
        to.write_all(&[b'a'; 10_000]).unwrap();
    });
    let mut streamer = client(&server.url, hasty()).in_flight_limit(1).workers(0).build();
    let batch = streamer.assets().preload((0..12).map(|n| format!("{n}.txt")));
    pump_until(&mut streamer, |_| batch.is_done());
    assert_eq!((batch.loaded(), server.requests().len()), (12, 12));
}

#[test]
fn cancelling_hangs_up_on_a_silent_server_and_leaves_other_downloads_alone() {
    for head in [None, Some("200 OK\ncontent-length: 9")] {
        let (tell, hung_up) = mpsc::channel();
        let has_hung_up = Barrier::new(2);
        let server = Server::new(move |_, request, to| {
            if request.contains("other") {
                has_hung_up.wait();
                return send_whole(to, "200 OK", b"other");
            }
            if let Some(head) = head {
                send(to, head, b"abc");
            }
            drop(to.read(&mut [0]));
            tell.send(()).unwrap();
            has_hung_up.wait();
        });
        let options = hasty().with_timeout(Duration::from_secs(3600));
        let mut streamer = client(&server.url, options).build();
        let file = streamer.assets().load_any("a.txt");
        let other = streamer.assets().load::<String>("other.txt");
        pump_until(&mut streamer, |_| {
            server.requests().len() == 2 && (head.is_none() || file.progress() > 0.1)
        });
        drop(file);
        pump_until(&mut streamer, |_| hung_up.try_recv().is_ok());
        assert_eq!((other.wait().unwrap().as_str(), server.requests().len()), ("other", 2));
    }
}

#[test]
fn one_connection_serves_one_file_after_another() {
    let server = Server::new(|_, _, to| {
        let mut to = std::io::BufReader::new(to);
        loop {
            drop(to.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi"));
            let mut lines = std::io::BufRead::lines(&mut to).map_while(Result::ok);
            if !lines.any(|line| line.is_empty()) {
                return;
            }
        }
    });
    let streamer = client(&server.url, hasty()).build();
    for n in 0..5 {
        streamer.assets().load_any(&format!("{n}.txt")).wait().unwrap();
    }
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_large_stalled_download_holds_up_no_more_urgent_one() {
    let server = Server::new(|_, head, to| {
        if head.contains("large") {
            send(to, "200 OK\ncontent-length: 9000000", b"abc");
            drop(to.read(&mut [0]));
        } else {
            send_whole(to, "200 OK", &vec![b'a'; 1 << 20]);
        }
    });
    let patient = hasty().with_timeout(Duration::from_secs(3600));
    let mut streamer = client(&server.url, patient).in_flight_limit(2 << 20).build();
    let large = streamer.assets().preload_at(["large.txt"], Priority::LOW);
    pump_until(&mut streamer, |it| it.stats().in_flight_bytes >= 9_000_000);
    let wanted = streamer.assets().load_any("wanted.txt");
    pump_until(&mut streamer, |_| wanted.is_done());
    assert!(wanted.is_ready() && !large.is_done());
}

#[test]
fn a_name_that_the_server_has_in_decomposed_unicode_is_found() {
    let server = Server::new(|_, head, to| match head.contains("/cafe%cc%81.txt") {
        true => send_whole(to, "200 OK", b"found"),
        false => send_whole(to, "403 Forbidden", b""),
    });
    assert_eq!(get(&server, hasty(), "caf\u{e9}.txt").unwrap(), "found");
    assert!(get(&server, hasty(), "th\u{e9}.txt").unwrap_err().cause().contains("403"));
    assert_eq!(server.requests().len(), 4);
}

#[test]
#[cfg(target_os = "linux")]
fn the_proxy_is_that_of_the_scheme_and_is_never_passed_by() {
    use std::io::Read;
    use std::net::TcpListener;
    // Each reports who has been reached, and hangs up. The origin is not 127.0.0.1, which has no proxy.
    let (report, reached) = mpsc::channel();
    let [origin, plain, secure, socks] = ["origin", "plain", "secure", "socks"].map(|name| {
        let (listener, report) = (TcpListener::bind("127.0.0.2:0").unwrap(), report.clone());
        let address = listener.local_addr().unwrap();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                report.send(name).unwrap();
                drop(socket.read(&mut [0; 999]));
            }
        });
        address
    });
    let http = format!("http_proxy=http://{plain}");
    let both = format!("{http} HTTPS_PROXY={secure} all_proxy=socks5://{socks}");
    for (variables, scheme, expected) in [
        (&http, "http", Some("plain")),
        (&http, "https", Some("origin")),
        (&both, "https", Some("secure")),
        (&format!("{http} all_proxy=socks5://{socks}"), "https", Some("socks")),
        (&format!("{both} no_proxy=example.com,127.0.0.2"), "https", Some("origin")),
        (&"https_proxy=gopher://127.0.0.2".to_owned(), "https", None),
    ] {
        let clear = "unset $(env | grep -io '^[a-z]*_proxy')";
        if crate::fixtures::is_alone(&format!(
            "{clear}; export {variables} URL={scheme}://{origin}"
        )) {
            let options = hasty().with_retries(0, Duration::ZERO);
            let streamer = client(&std::env::var("URL").unwrap(), options).build();
            return assert!(streamer.assets().load_any("a.txt").wait().is_err());
        }
        assert_eq!(
            reached.try_iter().collect::<Vec<_>>(),
            Vec::from_iter(expected),
            "{variables} {scheme}"
        );
    }
}
