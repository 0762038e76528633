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
    for (status, body) in
        [("404 Not Found", ""), ("403 Forbidden", ""), ("200 OK", "<!doctype html>")]
    {
        let server = Server::new(move |_, head, to| match head.contains("a.dat") {
            true => send_whole(to, "200 OK", b"raw"),
            false => send_whole(to, status, body.as_bytes()),
        });
        let streamer = player(&Project::of(&[]), &server, 0);
        assert_eq!(*streamer.assets().load::<Vec<u8>>("a.dat").wait().unwrap(), b"raw");
    }
}
