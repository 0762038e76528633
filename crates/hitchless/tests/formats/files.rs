//! Files as people really have them, from a folder and from memory alike.

use hitchless::*;

use crate::fixtures::{Gltf, data, in_memory, red_png};

/// Runs `check` on each source that holds these files.
fn from_each_source(files: &[(&str, &[u8])], check: impl Fn(&Assets)) {
    check(in_memory(files).assets());
    let folder = tempfile::tempdir().unwrap();
    for (path, bytes) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    check(from_folder(folder.path()).build().assets());
}

#[test]
fn a_uri_finds_its_file_however_it_is_written() {
    let cases = [
        ("my%20rock.png", "m/my rock.png"),
        ("my rock.png", "m/my rock.png"),
        ("100%.png", "m/100%.png"),
        ("100%25.png", "m/100%.png"),
        ("a%20b.png", "m/a%20b.png"),
        ("door #1.png", "m/door #1.png"),
        ("tex\\rock.png", "m/tex/rock.png"),
        ("./rock.png", "m/rock.png"),
        ("../tex/rock.png", "tex/rock.png"),
        ("caf%C3%A9.png", "m/cafe\u{301}.png"),
        ("cafe\u{301}/a.png", "m/caf\u{e9}/a.png"),
        ("rock", "m/rock"),
    ];
    for (uri, file) in cases {
        from_each_source(
            &[("m/a.gltf", Gltf::textured(uri).text().as_bytes()), (file, &red_png())],
            |assets| {
                let model = assets.request::<Model>("m/a.gltf").strict().load();
                assert_eq!((model.wait().err(), model.warnings()), (None, vec![]), "{uri}");
            },
        );
    }
}

#[test]
fn a_uri_that_leaves_the_root_is_refused_by_name() {
    for uri in [
        "../../rock.png",
        "%2e%2e/%2e%2e/rock.png",
        "/rock.png",
        "C:\\rock.png",
        "file:///rock.png",
        "https://example.com/rock.png",
    ] {
        let (picture, buffer) = (Gltf::textured(uri).text(), Gltf::triangle().text_beside(uri));
        let files = [
            ("m/a.gltf", picture.as_bytes()),
            ("m/b.gltf", buffer.as_bytes()),
            ("rock.png", &red_png()),
        ];
        from_each_source(&files, |assets| {
            let batch = assets.preload(["m/a.gltf", "m/b.gltf"]);
            assert!(batch.wait().is_err());
            for error in [&batch.problems()[0], &batch.failures()[0]] {
                assert!(
                    error.kind() == ErrorKind::BadPath && error.path().ends_with("rock.png"),
                    "{error}"
                );
            }
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_in_the_wrong_case_loads_with_a_warning_unless_it_is_ambiguous() {
    let file = red_png();
    from_each_source(
        &[("Tex/Rock.png", &file), ("Tex.png", &file), ("two/a.png", &file), ("two/A.PNG", &file)],
        |assets| {
            let rock = assets.load::<Texture>("tex/ROCK.png");
            rock.wait().unwrap();
            assert_eq!(
                rock.warnings()[0].to_string(),
                "tex/ROCK.png: the letter case differs: the file is \"Tex/Rock.png\""
            );
            assert!(assets.load::<Texture>("two/a.png").wait().is_ok());
            let error = assets.load::<Texture>("two/A.png").wait().unwrap_err();
            assert!(error.cause().contains("\"two/A.PNG\" or \"two/a.png\""), "{error}");
        },
    );
}

#[test]
fn a_missing_file_gets_a_suggestion_if_one_is_near() {
    from_each_source(&[("models/crane.glb", b"")], |assets| {
        let cause = |path| assets.load_any(path).wait().unwrap_err().cause().to_owned();
        for near in ["models/crane.gbl", "model/crane.glb"] {
            assert_eq!(cause(near), "no such file; did you mean \"models/crane.glb\"?");
        }
        assert_eq!(cause("models/boat.glb"), "no such file");
    });
}

#[test]
fn an_impostor_is_called_what_it_is() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a2146\nsize 12345\n";
    let model = Gltf::triangle().text_beside("a.bin");
    for (content, words) in
        [(pointer, "Git LFS pointer"), ("", "is empty"), ("\n<!DOCTYPE html><p>404", "HTML page")]
    {
        let content = content.as_bytes();
        from_each_source(
            &[
                ("a.png", content),
                ("a.glb", content),
                ("a.bin", content),
                ("a.gltf", model.as_bytes()),
            ],
            |assets| {
                for (path, culprit) in [("a.png", "a.png"), ("a.glb", "a.glb"), ("a.gltf", "a.bin")]
                {
                    let error = assets.load_any(path).wait().unwrap_err();
                    assert!(error.path() == culprit && error.cause().contains(words), "{error}");
                }
            },
        );
    }
}

#[test]
fn a_file_that_is_replaced_while_its_load_waits_for_memory_is_read_whole() {
    for new in ["speed = 2500", "go"] {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        std::fs::write(at("first.png"), red_png()).unwrap();
        std::fs::write(at("a.txt"), "speed = 25").unwrap();
        let builder = from_folder(folder.path()).workers(1).in_flight_limit(1);
        let streamer = builder.loader_fn(&["txt"], |bytes| Ok(bytes.to_vec())).build();
        // Until a pump uploads the picture, it fills the allowance.
        let first = streamer.assets().load::<Texture>("first.png");
        let text = streamer.assets().load::<Vec<u8>>("a.txt");
        while first.partial().is_none()
            || text.state() != State::Reading
            || streamer.stats().busy_workers > 0
        {
            std::thread::yield_now();
        }
        std::fs::write(at("a.tmp"), new).unwrap();
        std::fs::rename(at("a.tmp"), at("a.txt")).unwrap();
        assert_eq!(*text.wait().unwrap(), new.as_bytes());
    }
}

#[test]
fn text_that_is_not_utf_8_gets_a_warning_or_is_refused_by_name() {
    let gltf = Gltf::triangle().set("/nodes/0/name", "gr\u{fc}n").text();
    let files = [
        ("a.gltf", &gltf[..]),
        ("a.scene.json", "{\"entities\": [{\"name\": \"gr\u{fc}n\"}]}"),
        ("a.material.json", "{\"name\": \"gr\u{fc}n\"}"),
        ("a.wgsl", "// gr\u{fc}n\nfn f() {}"),
    ];
    for (path, text) in files {
        let load = |bytes: Vec<u8>| {
            let streamer = in_memory(&[(path, &bytes)]);
            let handle = streamer.assets().load_any(path);
            handle.wait().map(|_| handle.warnings())
        };
        assert_eq!(load(text.into()), Ok(vec![]));
        let warnings = load(text.chars().map(|latin_1| latin_1 as u8).collect()).unwrap();
        assert!(warnings.len() == 1 && warnings[0].path == path, "{warnings:?}");
        assert!(warnings[0].message.contains("save it as UTF-8"), "{warnings:?}");
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let error = load(text.encode_utf16().flat_map(unit).collect()).unwrap_err();
            assert!(error.path() == path && error.cause().contains("save it as UTF-8"), "{error}");
        }
    }
}

#[test]
fn whole_numbers_keep_all_64_bits() {
    let numbers = serde_json::json!([3, (1_u64 << 53) + 1, i64::MIN + 1, u64::MAX - 1, 0.5]);
    let material = serde_json::json!({"extras": numbers}).to_string();
    let streamer = in_memory(&[("a.material.json", material.as_bytes())]);
    let material = streamer.assets().load::<model::Material>("a.material.json").wait().unwrap();
    let model = Gltf::triangle().set("/extras", numbers.clone()).load().unwrap();
    for extras in [&material.extras, &model.extras] {
        let (read, written) = (extras.as_array().unwrap(), numbers.as_array().unwrap());
        assert_eq!((read.len(), &read[0]), (written.len(), &Value::Number(3.0)));
        for (read, written) in read.iter().zip(written) {
            assert_eq!((read.as_i64(), read.as_u64()), (written.as_i64(), written.as_u64()));
            assert_eq!(read.as_f64(), written.as_f64());
        }
    }
}

#[test]
fn json_loads_however_an_editor_saved_it() {
    let gltf = Gltf::triangle().set("/nodes/0/name", "gr\u{fc}n \u{1f332}");
    let (clean, text) = (gltf.load().unwrap(), gltf.text().replace('\n', "\r\n"));
    let marked = format!("\u{feff}{text}");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let (little, big) = (u16::to_le_bytes, u16::to_be_bytes);
    let whole_floats = text.replace("\"count\": 3", "\"count\": 3.0").into_bytes();
    for file in [utf16(&marked, little), utf16(&marked, big), marked.into_bytes(), whole_floats] {
        let settings =
            ModelSettings::default().with_meshes(MeshSettings::default().with_keep_data(true));
        let model = in_memory(&[("a.gltf", &file)])
            .assets()
            .request::<Model>("a.gltf")
            .settings(settings)
            .load()
            .wait()
            .unwrap();
        assert_eq!((&model.nodes, data(&model)), (&clean.nodes, data(&clean)));
    }
}

#[test]
#[cfg(unix)]
fn a_folder_or_a_pipe_in_place_of_a_file_is_an_error_and_no_hang() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("a.png")).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(folder.path().join("b.png"))
            .status()
            .unwrap()
            .success()
    );
    let streamer = from_folder(folder.path()).build();
    for path in ["a.png", "b.png"] {
        assert!(
            streamer.assets().load_any(path).wait().unwrap_err().cause().ends_with("not a file")
        );
    }
}

#[test]
#[cfg(all(target_os = "linux", feature = "watch"))]
fn a_watch_reports_the_files_of_a_folder_that_is_moved_in_but_not_of_one_that_is_touched() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    for path in ["root/old/a.png", "new/deep/b.png"] {
        std::fs::create_dir_all(at(path).parent().unwrap()).unwrap();
        std::fs::write(at(path), "").unwrap();
    }
    let (sender, saved) = std::sync::mpsc::channel();
    let listener = std::sync::Arc::new(move |path: &str| drop(sender.send(path.to_owned())));
    let _watch = FolderSource::new(at("root")).watch(listener).unwrap();
    let next = || saved.recv_timeout(std::time::Duration::from_secs(60)).unwrap();

    std::fs::File::open(at("root/old")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    std::fs::rename(at("new"), at("root/new")).unwrap();
    assert_eq!(next(), "new/deep/b.png");
    std::fs::write(at("root/c.png"), "").unwrap();
    assert_eq!(next(), "c.png");
}
