//! `hitchless.toml`.

use hitchless_scene::Project;

use crate::game::Game;

fn load(game: &mut Game, text: &str) -> hitchless_core::Handle<Project> {
    game.sim.source.insert(Project::FILE, text);
    let handle = game.sim.assets().load(Project::FILE);
    game.settle();
    handle
}

#[test]
fn settings_as_notepad_saves_them_are_applied() {
    let text = "\u{feff}loading_delay = 0.5\r\nthreads = 3\r\nbudget_ms = 2\r\nthread = 1\r\n[scenes]\r\nmenu = 'a\\m.scene.json'\r\nlevel = 'l.scene.json'";
    let mut game = Game::new();
    let handle = load(&mut game, text);
    let (project, assets) = (handle.get().unwrap(), game.sim.assets().clone());
    project.apply(&assets, &mut game.scenes);
    assert_eq!(
        (
            assets.workers(),
            assets.budget().time().as_millis(),
            game.scenes.loading_delay().as_millis()
        ),
        (3, 2, 500)
    );
    assert_eq!(
        (project.start_scene.as_deref(), game.scenes.load_async(1).scene()),
        (Some("menu"), "level")
    );
    assert!(handle.warnings()[0].message.ends_with("did you mean \"threads\"?"));
}

#[test]
fn a_fault_has_its_line_and_column() {
    for (text, expected) in [
        ("\nthreads = -1", "hitchless.toml:2:11: expected a whole number"),
        ("async_loading = 'yes'\nversion = 2", "hitchless.toml:2:11: this is version 2"),
        ("[scenes]\nstart_scene = 'a'", "hitchless.toml:2:1: start_scene belongs above"),
        ("name = ", "hitchless.toml:1:8: "),
    ] {
        let error = load(&mut Game::new(), text).error().unwrap().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_scene_that_is_not_in_the_list_warns() {
    let text =
        "start_scene = 'mnue'\nloading_scene = 'l.glb'\n[scenes]\nmenu = 'm.glb'\nend = 'e.glb'";
    let warnings = load(&mut Game::new(), text).warnings();
    assert_eq!(
        warnings.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["hitchless.toml: start_scene \"mnue\" is not in [scenes]; did you mean \"menu\"?"]
    );
}

#[test]
fn a_gpu_budget_turns_streaming_on() {
    let mut game = Game::new();
    let project = load(&mut game, "gpu_budget_mb = 16\nwait_for_detail = true").get().unwrap();
    let assets = game.sim.assets().clone();
    project.apply(&assets, &mut game.scenes);
    assert_eq!(assets.gpu_budget(), Some(16 << 20));
    assert!(assets.is_streaming() && game.scenes.wait_for_detail());
}
