//! A build on a server: few requests, odd hosts, the cache, and downloading ahead.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use hitchless::scene::Scene;
use hitchless::*;

use super::{Project, files_in, noise, photo, reading_bytes, with_bc};
use crate::fixtures::{Gltf, pump_until};
use crate::server::{Server, send_file, send_whole};

/// Two scenes, of which the first has twenty prefabs within each other, each with a model and a picture.
fn deep_game() -> Project {
    let project = Project::of(&[
        ("a.scene.json", br#"{"entities": [{"prefab": "0.prefab.json"}]}"#),
        ("b.scene.json", br#"{"preload": ["b.dat"], "entities": [{"model": "3.glb"}]}"#),
        ("b.dat", &noise(1, 300_000)),
        ("20.prefab.json", b"{}"),
    ]);
    for n in 0..20 {
        let prefab = format!(
            r#"{{"entities": [{{"model": "{n}.glb", "prefab": "{}.prefab.json"}}]}}"#,
            n + 1
        );
        project.write(&format!("{n}.prefab.json"), prefab);
        project.write(&format!("{n}.glb"), Gltf::textured(&format!("{n}.png")).glb());
        project.write(&format!("{n}.png"), photo(n, 64, 64));
    }
    project.cook();
    project
}

fn serve(project: &Project) -> Server {
    let build = project.build();
    Server::new(move |_, head, to| send_file(to, head, &build))
}

/// With a cache of this size in the project's folder, unless it is 0.
fn player(project: &Project, server: &Server, cache_bytes: u64) -> Streamer {
    let mut options = HttpOptions::default().with_retries(0, Duration::ZERO);
    if cache_bytes > 0 {
        options = options.with_cache(project.0.path().join("cache"), cache_bytes);
    }
    let source = PackSource::new(HttpSource::with_options(&server.url, options).unwrap());
    with_bc(reading_bytes(builder().source(source)))
}

fn load(streamer: &Streamer, scene: &str) -> Result<Arc<Scene>> {
    streamer.assets().request(scene).strict().load().wait()
}

#[test]
fn a_scene_of_any_depth_takes_three_requests_and_another_fetches_only_its_own() {
    let project = deep_game();
    let server = serve(&project);
    let streamer = player(&project, &server, 0);
    assert_eq!(load(&streamer, "a.scene.json").unwrap().named().len(), 41);
    let requests = server.requests();
    assert!(
        requests.len() == 3 && requests[2].contains("accept-encoding: identity"),
        "{requests:?}"
    );
    load(&streamer, "b.scene.json").unwrap();
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_host_that_ignores_or_garbles_ranges_costs_only_whole_packs() {
    let project = deep_game();
    for fault in ["ignores", "gzips", "shifts"] {
        let build = project.build();
        let server = Server::new(move |_, head, to| match fault {
            _ if !head.contains("range:") => send_file(to, head, &build),
            "ignores" => send_file(to, &head.replace("range:", "x:"), &build),
            "gzips" => {
                let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                packed.write_all(&noise(1, 999)).unwrap();
                send_whole(
                    to,
                    "206 Partial\ncontent-encoding: gzip",
                    &packed.finish().unwrap()[5..],
                );
            }
            _ => send_file(to, &head.replace("bytes=", "bytes=1"), &build),
        });
        let streamer = player(&project, &server, 0);
        load(&streamer, "a.scene.json").unwrap();
        load(&streamer, "b.scene.json").unwrap();
        assert!(server.requests().len() <= 4, "{fault}: {:?}", server.requests());
    }
}

#[test]
fn a_damaged_cut_or_missing_pack_on_a_server_is_named_and_never_cached() {
    let project = deep_game();
    let (server, files) = (serve(&project), files_in(&project.build()));
    let (name, good) = files.iter().find(|(path, _)| path.starts_with("packs")).unwrap();
    let (path, mut damaged) = (project.build().join(name), good.clone());
    damaged[good.len() - 1000] ^= 1;
    let streamer = player(&project, &server, 1 << 30);
    for (file, words) in [
        (Some(&damaged[..]), "is damaged"),
        (Some(&good[..good.len() - 1000]), "is cut off"),
        (None, "is missing"),
    ] {
        file.map_or_else(|| std::fs::remove_file(&path), |file| std::fs::write(&path, file))
            .unwrap();
        let error = load(&streamer, "b.scene.json").unwrap_err();
        assert!(error.cause().contains(&format!("{} {words}", name.display())), "{error}");
        assert!(load(&streamer, "a.scene.json").is_ok());
    }
    std::fs::write(&path, good).unwrap();
    load(&streamer, "b.scene.json").unwrap();
}

#[test]
fn a_game_downloads_ahead_starts_offline_and_fetches_only_a_patch() {
    let project = deep_game();
    let (build, is_up) = (project.build(), Arc::new(AtomicBool::new(true)));
    let answers = is_up.clone();
    let server = Server::new(move |_, head, to| {
        if answers.load(SeqCst) {
            send_file(to, head, &build);
        }
    });
    let start = || player(&project, &server, 1 << 30);
    let size = |streamer: &Streamer, scene: &str| {
        *streamer.assets().download_size([scene]).wait().unwrap()
    };
    let streamer = start();
    let before = size(&streamer, "b.scene.json");
    assert!(
        before.missing_bytes == before.total_bytes
            && (300_000..310_000).contains(&before.total_bytes)
    );
    assert_eq!(server.requests().len(), 2);
    let after = streamer.assets().download(["b.scene.json"]).wait().unwrap();
    assert_eq!(
        (after.total_bytes, after.missing_bytes, streamer.stats().gpu_bytes),
        (before.total_bytes, 0, 0)
    );
    let other = size(&streamer, "a.scene.json");
    assert!(
        0 < other.missing_bytes && other.missing_bytes < other.total_bytes,
        "they share a model"
    );

    is_up.store(false, SeqCst);
    let offline = start();
    load(&offline, "b.scene.json").unwrap();
    assert_eq!(load(&offline, "a.scene.json").unwrap_err().kind(), ErrorKind::Io);
    is_up.store(true, SeqCst);
    load(&offline, "a.scene.json").unwrap();

    let asked = server.requests().len();
    let restarted = start();
    assert!(load(&restarted, "a.scene.json").is_ok() && server.requests().len() == asked + 1);

    project.write("7.png", photo(99, 64, 64));
    let report = project.cook();
    let index_bytes =
        std::fs::metadata(project.build().join(format!("indexes/{}.hlindex", report.build)))
            .unwrap()
            .len();
    assert_eq!(size(&start(), "a.scene.json").missing_bytes + index_bytes, report.download_bytes);

    for (path, mut bytes) in files_in(&project.0.path().join("cache")) {
        bytes.iter_mut().step_by(50).for_each(|byte| *byte ^= 1);
        std::fs::write(project.0.path().join("cache").join(path), bytes).unwrap();
    }
    load(&start(), "b.scene.json").expect("a damaged cache is downloaded again");
}

#[test]
fn a_download_says_why_it_cannot_be_kept_and_needs_nothing_of_a_folder() {
    let project = deep_game();
    let server = serve(&project);
    for (cache_bytes, path, kind) in [
        (0, "b.scene.json", ErrorKind::Unsupported),
        (1000, "b.scene.json", ErrorKind::TooLarge),
        (1 << 30, "c.scene.json", ErrorKind::NotFound),
    ] {
        let error =
            player(&project, &server, cache_bytes).assets().download([path]).wait().unwrap_err();
        assert_eq!((error.kind(), error.path()), (kind, path));
    }
    for (streamer, has_bytes) in [(project.cooked(), true), (project.raw(), false)] {
        let download = streamer.assets().download(["b.scene.json"]).wait().unwrap();
        assert_eq!((download.total_bytes > 0, download.missing_bytes), (has_bytes, 0));
    }
}

#[test]
fn a_cancelled_load_hangs_up_unless_another_shares_its_request() {
    let project = deep_game();
    let (build, (ended, end)) = (project.build(), std::sync::mpsc::channel());
    let server = Server::new(move |_, head, to| match head.contains("range:") {
        true => ended.send(to.read(&mut [0]).ok()).unwrap(),
        false => send_file(to, head, &build),
    });
    let mut streamer = player(&project, &server, 0);
    let scene = streamer.assets().load::<Scene>("a.scene.json");
    pump_until(&mut streamer, |_| server.requests().len() == 3);
    let picture = streamer.assets().load::<Texture>("5.png");
    pump_until(&mut streamer, |_| AnyHandle::from(picture.clone()).file_bytes() > 0);
    drop(scene);
    pump_until(&mut streamer, |streamer| streamer.assets().pending() == 1);
    assert!(end.try_recv().is_err() && server.requests().len() == 3);
    drop(picture);
    pump_until(&mut streamer, Streamer::is_idle);
    end.recv().unwrap();
}

#[test]
fn a_server_of_raw_files_is_read_as_it_is_whatever_it_says_of_a_missing_one() {
    let refusals = ["404 Not Found", "403 Forbidden", "400 Bad", "401 Who", "500 Oops"];
    let pages = [("200 OK", "<!doctype html>"), ("200 OK", "Not here")];
    for (status, body) in refusals.map(|status| (status, "")).into_iter().chain(pages) {
        let server = Server::new(move |_, head, to| match head.contains("a.dat") {
            true => send_whole(to, "200 OK", b"raw"),
            false => send_whole(to, status, body.as_bytes()),
        });
        let streamer = player(&Project::of(&[]), &server, 0);
        assert_eq!(*streamer.assets().load::<Vec<u8>>("a.dat").wait().unwrap(), b"raw");
    }
}

#[test]
fn a_build_is_found_after_a_login_page_or_a_refusal_at_the_start() {
    let project = deep_game();
    for (status, body, answers) in [("200 OK", "<html>", 2), ("403 No", "", 2), ("503 Busy", "", 1)]
    {
        let build = project.build();
        let server = Server::new(move |number, head, to| match number < answers {
            true => send_whole(to, status, body.as_bytes()),
            false => send_file(to, head, &build),
        });
        let streamer = player(&project, &server, 0);
        let error = load(&streamer, "b.scene.json").unwrap_err();
        assert!(answers > 1 || error.cause().contains("hitchless.build"), "{error}");
        load(&streamer, "b.scene.json").expect(status);
    }
}

fn below_local_files(server: &Server) -> Streamer {
    let options = HttpOptions::default().with_retries(0, Duration::ZERO);
    let (local, web) = (MemorySource::new(), HttpSource::with_options(&server.url, options));
    (0..3).for_each(|n| local.insert(&format!("local {n}.dat"), vec![n]).unwrap());
    let source = OverlaySource::new().with(PackSource::new(web.unwrap())).with(local);
    reading_bytes(builder().source(source)).build()
}

#[test]
fn local_files_wait_only_once_for_a_server_that_cannot_be_reached() {
    let server = Server::new(|_, _, _| {});
    let streamer = below_local_files(&server);
    for n in 0..3 {
        streamer.assets().load::<Vec<u8>>(&format!("local {n}.dat")).wait().unwrap();
    }
    assert_eq!(server.requests().len(), 1);
}

/// A build of `count` files of noise, each named by its number.
fn noisy_game(count: u64, len: usize) -> Project {
    let project = Project::of(&[]);
    (0..count).for_each(|n| project.write(&format!("{n}.dat"), noise(n, len)));
    project.cook();
    project
}

/// A server that answers no range until the sender is dropped.
fn stalling(project: &Project) -> (Server, std::sync::mpsc::Sender<()>) {
    let (build, (gate, opened)) = (project.build(), std::sync::mpsc::channel());
    let opened = std::sync::Mutex::new(opened);
    let server = Server::new(move |_, head, to| {
        if head.contains("range:") {
            _ = opened.lock().unwrap().recv();
        }
        send_file(to, head, &build);
    });
    (server, gate)
}

#[test]
fn stalled_downloads_hold_up_no_local_file() {
    let project = noisy_game(40, 10_000);
    let (server, _gate) = stalling(&project);
    let mut streamer = below_local_files(&server);
    let remote = streamer.assets().preload((0..40).map(|n| format!("{n}.dat")));
    pump_until(&mut streamer, |_| server.requests().len() >= 2 + 16);
    let local = streamer.assets().load::<Vec<u8>>("local 0.dat");
    pump_until(&mut streamer, |_| local.get().is_some());
    assert_eq!(remote.problems(), []);
}

#[test]
fn a_load_shares_the_request_of_a_download() {
    let project = noisy_game(1, 10_000);
    let (server, gate) = stalling(&project);
    let mut streamer = player(&project, &server, 1 << 30);
    let download = streamer.assets().download(["0.dat"]);
    pump_until(&mut streamer, |_| server.requests().len() == 3);
    let file = streamer.assets().load_any("0.dat");
    pump_until(&mut streamer, |_| file.file_bytes() > 0);
    drop(gate);
    assert!(download.wait().is_ok() && file.wait().is_ok());
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_large_file_is_asked_for_only_a_little_ahead_of_its_reader() {
    let project = noisy_game(1, 24 << 20);
    let (server, gate) = stalling(&project);
    let mut streamer = player(&project, &server, 0);
    let file = streamer.assets().load::<Vec<u8>>("0.dat");
    pump_until(&mut streamer, |_| server.requests().len() > 3);
    // Time for any further request to arrive.
    streamer.assets().download_size(["0.dat"]).wait().unwrap();
    assert!(server.requests().len() <= 2 + 3, "{:?}", server.requests());
    drop(gate);
    assert!(*file.wait().unwrap() == noise(0, 24 << 20));
}

#[test]
fn loads_that_fail_on_one_pack_share_its_download() {
    let project = noisy_game(8, 10_000);
    let (build, (gate, opened)) = (project.build(), std::sync::mpsc::channel::<()>());
    let opened = std::sync::Mutex::new(opened);
    let server = Server::new(move |_, head, to| match head.contains("hlpack") {
        true if head.contains("range:") => send_whole(to, "206 Partial", b"cut"),
        true => _ = opened.lock().unwrap().recv(),
        false => send_file(to, head, &build),
    });
    let mut streamer = player(&project, &server, 0);
    let mut files = Vec::new();
    for n in 0..8 {
        files.push(streamer.assets().load_any(&format!("{n}.dat")));
        let ranges = || server.requests().iter().filter(|head| head.contains("range:")).count();
        pump_until(&mut streamer, |_| ranges() > n);
    }
    let whole = server.requests().len() - 2 - 8;
    drop(gate);
    assert!(whole <= 1 && files.iter().all(|file| file.wait().is_err()), "{whole}");
}

#[test]
fn a_texture_larger_than_what_is_fetched_ahead_comes_only_once() {
    let picture = crate::fixtures::png(2048, 2048, |x, y| {
        fastrand::Rng::with_seed((y << 16 | x).into()).u32(..).to_le_bytes()
    });
    let settings = b"[[cook]]\nfiles = '*'\nlossless = true";
    let model = Gltf::textured("a.png").set("/materials/0/alphaMode", "MASK");
    let project =
        Project::of(&[("a.png", &picture), ("a.glb", &model.glb()), ("hitchless.toml", settings)]);
    let (size, server) = (project.cook().build_bytes, serve(&project));
    player(&project, &server, 0).assets().load::<Texture>("a.png").wait().unwrap();
    let length = |head: &String| {
        let (first, last) = head.split_once("bytes=")?.1.lines().next()?.split_once('-')?;
        Some(last.parse::<u64>().ok()? + 1 - first.parse::<u64>().ok()?)
    };
    let asked: u64 = server.requests().iter().filter_map(length).sum();
    assert!(size > 20 << 20 && (size * 9 / 10..size).contains(&asked), "{asked} of {size}");
}
