//! Files that are saved while the player runs.

use hitchless_player::{Gpu, Options, Player};
use serde_json::{Value, json};

const SETTINGS: &str = "[scenes]\nlevel = 'level.scene.json'";
/// Its entity's text counts how often the script has started, in all of the game.
const COUNT: &str = "_G.starts = (_G.starts or 0) + 1 entity.text = 'start ' .. _G.starts";

struct Game {
    folder: tempfile::TempDir,
    player: Player,
    gpu: Gpu,
    target: wgpu::TextureView,
    errors: Vec<String>,
}

fn scene(components: &[Value]) -> String {
    json!({"entities": components.iter().map(|it| json!({"components": it})).collect::<Vec<_>>()})
        .to_string()
}

fn label(text: &str) -> Value {
    json!({"Text": {"text": text}})
}

fn script(path: &str) -> Value {
    json!({"Text": {}, "Script": {"$asset": path}})
}

impl Game {
    /// `None` where there is no GPU adapter.
    fn start(files: &[(&str, &str)]) -> Option<Self> {
        let gpu = Gpu::open()
            .inspect_err(|why| assert!(std::env::var_os("CI").is_none(), "{why}"))
            .ok()?;
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("hitchless.toml", SETTINGS)].iter().chain(files) {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let format = wgpu::TextureFormat::Rgba8Unorm;
        let target = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 160, height: 90, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        let player =
            Player::new(hitchless::from_folder(folder.path()), &gpu, format, Options::default())
                .unwrap();
        Some(Self {
            folder,
            player,
            gpu,
            target: target.create_view(&Default::default()),
            errors: Vec::new(),
        })
    }

    fn save(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
        self.player.assets().reload(name);
    }

    fn texts(&self) -> Vec<&str> {
        let mut texts: Vec<_> = self.player.texts().iter().map(|(text, _)| text.as_str()).collect();
        texts.sort_unstable();
        texts
    }

    /// Runs until `holds` has held for twenty frames with nothing loading.
    fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        let mut steady = 0;
        for _ in 0..20_000 {
            self.player.frame(&self.target);
            self.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
            self.errors.extend(self.player.take_errors());
            steady =
                if holds(self) && self.player.assets().pending() == 0 { steady + 1 } else { 0 };
            if steady == 20 {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        panic!("it shows {:?}, after {:?}", self.texts(), self.errors);
    }

    fn shows(&mut self, texts: &[&str]) {
        self.until(|game| game.texts() == texts);
    }
}

#[test]
fn saving_a_zone_rebuilds_that_zone_alone_even_if_it_was_broken() {
    let level =
        scene(&[script("count.lua"), json!({"StreamingZone": {"scene": "zone.scene.json"}})]);
    let files = [("level.scene.json", &*level), ("count.lua", COUNT), ("zone.scene.json", "{")];
    let Some(mut game) = Game::start(&files) else { return };
    game.until(|game| game.player.zones().first().is_some_and(|zone| zone.state == "failed"));
    for text in ["zone 1", "zone 2"] {
        game.save("zone.scene.json", &scene(&[label(text)]));
        game.shows(&["start 1", text]);
    }
    game.errors.clear();
    game.save("zone.scene.json", &scene(&[json!({"Text": {"text": 3}})]));
    game.until(|game| !game.errors.is_empty());
    assert!(game.errors[0].starts_with("zone.scene.json:1:"), "{:?}", game.errors);
    assert_eq!(game.texts(), ["start 1", "zone 2"]);
}

#[test]
fn a_script_that_starts_anew_after_an_edit_stacks_no_second_copy_of_what_it_adds() {
    let adds = |scene: &str, more: &str| {
        format!(
            "{more} function onStart() SceneManager.loadAdditiveAsync('{scene}', {{persistent = true}}) end"
        )
    };
    let (outer, inner) =
        (adds("hud.scene.json", &format!("require 'lib' {COUNT}")), adds("map.scene.json", ""));
    let (level, hud) =
        (scene(&[script("outer.lua")]), |text| scene(&[script("inner.lua"), label(text)]));
    let (first_hud, map) = (hud("hud"), scene(&[label("map")]));
    let files = [
        ("level.scene.json", &*level),
        ("hud.scene.json", &first_hud),
        ("map.scene.json", &map),
        ("outer.lua", &outer),
        ("inner.lua", &inner),
        ("lib.lua", ""),
    ];
    let Some(mut game) = Game::start(&files) else { return };
    game.shows(&["hud", "map", "start 1"]);
    game.save("outer.lua", &outer);
    game.shows(&["hud", "map", "start 2"]);
    game.save("hud.scene.json", &hud("hud!"));
    game.shows(&["hud!", "map", "start 2"]);
    game.save("lib.lua", "return 1");
    game.shows(&["hud!", "map", "start 3"]);
    game.save("level.scene.json", &level);
    game.shows(&["hud!", "map", "start 4"]);
    assert_eq!(game.errors, [""; 0]);
}

#[test]
fn a_game_that_was_broken_at_launch_starts_once_it_is_mended() {
    let Some(mut game) = Game::start(&[("hitchless.toml", "[scenes"), ("level.scene.json", "{")])
    else {
        return;
    };
    game.until(|game| game.player.has_failed());
    game.save("hitchless.toml", SETTINGS);
    game.until(|game| game.errors.last().unwrap().starts_with("level.scene.json:1:"));
    game.save("level.scene.json", &scene(&[label("level")]));
    game.shows(&["level"]);
}

#[test]
fn a_change_to_the_settings_takes_effect_and_restarts_only_what_it_must() {
    let (level, other) = (scene(&[script("count.lua")]), scene(&[label("other")]));
    let files = [("level.scene.json", &*level), ("other.scene.json", &other), ("count.lua", COUNT)];
    let Some(mut game) = Game::start(&files) else { return };
    game.shows(&["start 1"]);
    for (line, millis) in [("budget_ms = 7", 7), ("", 4)] {
        game.save("hitchless.toml", &format!("{line}\n{SETTINGS}"));
        game.until(|game| game.player.assets().budget().time().as_millis() == millis);
        assert_eq!(game.texts(), ["start 1"]);
    }
    game.save("hitchless.toml", &SETTINGS.replace("level.scene", "other.scene"));
    game.shows(&["other"]);
    game.save("hitchless.toml", &format!("start_scene = 'level.scene.json'\n{SETTINGS}"));
    game.shows(&["start 2"]);
}
