//! The bindings, as scripts use them.

use std::cell::RefCell;
use std::rc::Rc;

use hitchless::scene::testkit::RecordingHost;
use hitchless::scene::{EntityId, Scenes};
use hitchless::testkit::{GatedSource, RecordingUploader, VirtualClock};
use hitchless::{Streamer, TextureSettings};
use hitchless_lua::{ANNOTATIONS, Bindings, describe};
use mlua::Lua;

struct Game {
    lua: Lua,
    bindings: Bindings,
    source: GatedSource,
    streamer: Rc<RefCell<Streamer>>,
    scenes: Rc<RefCell<Scenes>>,
    host: Rc<RefCell<RecordingHost>>,
}

impl Game {
    fn new() -> Self {
        let (source, clock, lua) = (GatedSource::new(), VirtualClock::new(), Lua::new());
        source.insert("a.txt", "a");
        source.insert("a.scene.json", r#"{"preload": ["a.txt"], "entities": [{"name": "a"}]}"#);
        source.insert("cover.scene.json", r#"{"entities": [{"name": "cover"}]}"#);
        source.insert(
            "door.scene.json",
            r#"{"entities": [{"components": {"SceneLoader": {"load_on_start": false}}}]}"#,
        );
        let builder = hitchless::builder().source(source.clone()).clock(clock.clone()).workers(0);
        let builder = builder.uploader(RecordingUploader::new(&clock));
        let streamer = builder.loader_fn(&["txt"], |bytes| Ok(bytes.to_vec())).build();
        let scenes = Rc::new(RefCell::new(Scenes::new(streamer.assets())));
        scenes.borrow_mut().register(7, "level", "a.scene.json");
        let (streamer, host) =
            (Rc::new(RefCell::new(streamer)), Rc::new(RefCell::new(RecordingHost::new(&clock))));
        lua.load("Engine = setmetatable({own = 1}, {__index = {inherited = 2}})").exec().unwrap();
        let bindings = Bindings::register(&lua, &streamer, &scenes, &host).unwrap();
        Self { lua, bindings, source, streamer, scenes, host }
    }

    fn try_run(&self, script: &str) -> Result<(), String> {
        self.lua.load(script).set_name("@game.lua").exec().map_err(|error| describe(&error))
    }

    fn run(&self, script: &str) {
        self.try_run(script).unwrap();
    }

    /// The errors of ten frames.
    fn frames(&self) -> Vec<String> {
        let frame = |_| {
            self.scenes
                .borrow_mut()
                .pump(&mut self.streamer.borrow_mut(), &mut *self.host.borrow_mut());
            self.bindings.update()
        };
        (0..10).flat_map(frame).collect()
    }

    /// Runs a script as a coroutine, which must come to its end.
    fn play(&self, script: &str) {
        self.run(&format!("over = false Engine.spawn(function() {script} over = true end)"));
        assert_eq!([self.frames(), self.frames()].concat(), [""; 0]);
        self.run("assert(over)");
    }

    fn shown(&self) -> Vec<String> {
        self.host.borrow().shown().map(|entity| entity.name.clone()).collect()
    }
}

#[test]
fn assets_and_batches_are_waited_for_and_released() {
    let game = Game::new();
    game.play(
        "local a, batch = AssetLoader.load('a.txt', 'high'), AssetLoader.preload({'a.txt', 'gone.txt'})
        assert(not a.isDone and batch.progress < 1 and Engine.getQueuedResourceCount() > 0)
        assert(a:wait() and a.state == 'Ready' and a.progress == 1)
        local ok, why = batch:wait()
        assert(not ok and why == 'gone.txt: no such file' and batch.isDone and batch.loaded == 1)
        kept = a
        batch:release()",
    );
    assert_eq!(game.streamer.borrow().stats().cached_bytes, 0);
    game.run("kept:release() kept:release()");
    game.frames();
    assert!(game.streamer.borrow().stats().cached_bytes > 0);
    assert_eq!(game.try_run("return kept.path").unwrap_err(), "game.lua:1: this has been released");
}

#[test]
fn a_script_lowers_the_priority_of_a_handle_a_batch_and_a_scene_load() {
    for lowered in [
        "AssetLoader.load('a.txt', 'low')",
        "AssetLoader.load('a.txt', 'high') first:setPriority('low')",
        "AssetLoader.preload({'a.txt'}, 'high') first:setPriority('low')",
        "SceneManager.loadAsync(7, {priority = 'high'}) SceneManager.setPriority(first.group, 'low')",
    ] {
        let game = Game::new();
        game.source.insert("b.txt", "b");
        game.source.hold("a.txt");
        game.source.hold("b.txt");
        game.run(&format!("first = {lowered} second = AssetLoader.load('b.txt')"));
        game.frames();
        game.source.release("a.txt");
        game.source.release("b.txt");
        let mut streamer = game.streamer.borrow_mut();
        streamer.pump();
        let ready = streamer.events().iter().filter(|event| event.path.ends_with(".txt"));
        assert_eq!(ready.map(|event| &*event.path).next(), Some("b.txt"), "{lowered}");
    }
}

#[test]
fn a_scene_waits_at_the_gate_and_an_added_one_is_unloaded() {
    let game = Game::new();
    game.play(
        "local load = SceneManager.loadAsync(7)
        load.allowActivation = false
        load:wait()
        assert(load.stage == 'Ready' and load.progress == 0.9 and load.assetCount == 1 and load.assetsLoaded == 1)
        load:activate()
        assert(load:wait() and load.isDone and SceneManager.currentScene == 'level')
        added = SceneManager.loadAdditiveAsync('cover.scene.json', {position = {1, 2, 3}})
        added:wait()",
    );
    assert_eq!(game.host.borrow().shown().last().unwrap().position, [1.0, 2.0, 3.0]);
    game.play("assert(SceneManager.unload(added.group) and not SceneManager.unload(999))");
    assert_eq!(game.shown(), ["a"]);
}

#[test]
fn a_script_holds_the_loading_screen_from_the_event_until_it_releases_it() {
    let game = Game::new();
    game.source.hold("a.txt");
    game.play(
        "SceneManager.setLoadingScene('cover.scene.json')
        Engine.onSceneLoaded = function() error('replaced') end
        Engine.onSceneLoaded = function(name) loaded = name SceneManager.holdLoading() end
        Engine.onSceneLoaded(function() error('removed') end)()
        SceneManager.preloadScene('level')
        SceneManager.loadScene('level')",
    );
    game.run("assert(SceneManager.loading and SceneManager.loadingProgress < 0.9 and SceneManager.getPreloadProgress(7) < 1)");
    assert_eq!(game.shown(), ["cover"]);
    game.source.release("a.txt");
    game.play("Engine.waitUntil(function() return loaded == 'level' end)");
    assert_eq!(game.shown(), ["cover", "a"]);
    game.play("SceneManager.releaseLoading()");
    assert_eq!(game.shown(), ["a"]);
}

#[test]
fn with_async_loading_off_loads_are_done_at_once() {
    let game = Game::new();
    game.run("Engine.asyncLoading = false assert(SceneManager.loadScene('level').isDone and AssetLoader.load('a.txt').isReady)");
    assert_eq!(game.shown(), ["a"]);
}

#[test]
fn a_scene_loader_is_set_and_started() {
    let game = Game::new();
    let group =
        game.scenes.borrow_mut().load(&mut *game.host.borrow_mut(), "door.scene.json").group();
    game.lua
        .globals()
        .set("door", game.bindings.scene_loader(EntityId { group, index: 0 }).unwrap())
        .unwrap();
    assert!(game.bindings.scene_loader(EntityId { group, index: 1 }).unwrap().is_nil());
    game.play(
        "door.scene, door.additive, door.activateWhenReady = 'level', true, false
        door:begin()
        door.load:wait()
        assert(door.progress == 0.9 and not door.finished and not door.group)
        door:activate()
        door.load:wait()
        assert(door.finished and door.group)",
    );
    assert_eq!(game.shown(), ["", "a"]);
}

#[test]
fn settings_builds_and_the_pool_reach_the_library() {
    let game = Game::new();
    let assets = game.streamer.borrow().assets().clone();
    let picture =
        assets.scope().create_picture("made", 1, vec![0; 4], TextureSettings::default()).unwrap();
    drop(assets.tasks().spawn(Default::default(), |_| ()));
    game.run(
        "assert(Engine.own == 1 and Engine.inherited == 2 and not Engine.isAsyncThread())
        assert(ThreadPoolManager.getQueueSize() == 1)
        Engine.commitThreadQueue()
        ThreadPoolManager.shutdown()
        ResourceProgress.startBuild(1, 'terrain', 'island')
        ResourceProgress.startBuild(2, 'Other', 'save')
        ResourceProgress.failBuild(2)
        ResourceProgress.updateProgress(1, 0.5)
        local all = ResourceProgress.getOverallProgress()
        assert(all.totalProgress == 0.75 and all.totalBuilds == 2 and all.completedBuilds == 0 and all.hasActiveBuilds)
        assert(all.currentBuildName == 'island' and all.currentBuildType == 'Terrain')
        ResourceProgress.completeBuild(1)
        assert(not ResourceProgress.hasActiveBuilds())
        ThreadPoolManager.initialize(2)
        Engine.setMaxResourceLoadingThreads(3)
        AssetLoader.uploadBudget = math.huge
        assert(AssetLoader.uploadBudget == math.huge)
        AssetLoader.uploadBudget, SceneManager.loadingDelay = 2.5, 0.25",
    );
    assert!(picture.is_uploaded());
    let settings = (
        assets.workers(),
        assets.budget().time().as_micros(),
        game.scenes.borrow().loading_delay().as_millis(),
    );
    assert_eq!(settings, (3, 2500, 250));
}

#[test]
fn a_wrong_argument_is_an_error_that_names_it() {
    let game = Game::new();
    for (script, expected) in [
        ("AssetLoader.load(5)", "AssetLoader.load: argument 'path' must be a string, not 5"),
        ("AssetLoader.preload({'a', {}})", "argument 'paths' must be a list of strings"),
        ("AssetLoader.load('a', 'soon')", "'priority' must be one of low, normal, high, urgent"),
        (
            "SceneManager:loadScene('a')",
            "argument 'scene' must be a scene's name, path or id, not table",
        ),
        ("SceneManager.loadAsync('a', {strikt = true})", "unknown key 'strikt'"),
        (
            "SceneManager.loadingDelay = -1",
            "SceneManager.loadingDelay: argument 'value' must be seconds",
        ),
        ("SceneManager.loading = true", "SceneManager.loading is read-only"),
        ("Engine.asyncLoading = 0", "must be a boolean"),
        (
            "Engine.setMaxResourceLoadingThreads(1.5)",
            "'count' must be a whole number from 0, not 1.5",
        ),
        ("Engine.onSceneLoaded('f')", "'handler' must be a function"),
        ("AssetLoader.load('a.txt'):wait()", "only a coroutine can wait"),
    ] {
        let error = game.try_run(&format!("\n{script}")).unwrap_err();
        assert!(error.starts_with("game.lua:2: ") && error.contains(expected), "{error}");
    }
    let _in_pump = game.scenes.borrow_mut();
    assert!(game.try_run("SceneManager.holdLoading()").unwrap_err().contains("inside a pump"));
}

#[test]
fn an_error_in_one_script_is_reported_and_the_others_go_on_until_they_are_disowned() {
    let game = Game::new();
    let owner = game.lua.create_table().unwrap();
    let script = "count = 0
        Engine.spawn(function() coroutine.yield() error('oops') end)
        Engine.onSceneFailed(function() AssetLoader.load() end)
        Engine.spawn(function() while true do coroutine.yield() count = count + 1 end end)
        SceneManager.loadAsync('gone.scene.json')";
    game.bindings.as_owner(&owner, || game.lua.load(script).set_name("@game.lua").exec()).unwrap();
    let mut errors = game.frames();
    errors.sort();
    assert_eq!(
        errors,
        [
            "game.lua:2: oops",
            "game.lua:3: AssetLoader.load: argument 'path' must be a string, not nil"
        ]
    );
    game.bindings.disown(&owner).unwrap();
    game.play("SceneManager.loadAsync('gone.scene.json') assert(count == 10)");
    game.run("assert(count == 10)");
}

#[test]
fn the_manual_s_example_runs() {
    let game = Game::new();
    let example = include_str!("../../../docs/lua.md").split("```").nth(1).unwrap();
    game.run(&example["lua".len()..].replace("docks", "level"));
    assert_eq!([game.frames(), game.frames()].concat(), [""; 0]);
    assert_eq!(game.shown(), ["a"]);
}

#[test]
fn the_annotations_are_of_what_exists() {
    let game = Game::new();
    game.play(
        "SceneManager.loadAsync('level'):wait()
        Handle = AssetLoader.getDownloadSize({'a.txt'})
        Handle:wait()
        Batch, SceneLoad = AssetLoader.preload({}), SceneManager.loadAdditiveAsync('level')
        GpuMemory = Engine.getGpuMemory()
        OverallProgress = ResourceProgress.getOverallProgress()",
    );
    for class in ANNOTATIONS.split("---@class ").skip(1) {
        let name = class.lines().next().unwrap();
        let fields: Vec<_> = class
            .lines()
            .filter_map(|line| line.strip_prefix("---@field ")?.split(' ').next())
            .collect();
        if !["LoadOptions", "SceneLoader"].contains(&name) {
            fields
                .iter()
                .filter(|&&field| field != "error" && !field.ends_with("Level"))
                .for_each(|field| game.run(&format!("assert({name}.{field} ~= nil, '{field}')")));
        }
        let table = game.lua.globals().get::<mlua::Table>(name).into_iter();
        let keys: Vec<String> = table
            .flat_map(|table| {
                table.pairs::<String, mlua::Value>().map(|pair| pair.unwrap().0).collect::<Vec<_>>()
            })
            .collect();
        assert!(keys.iter().all(|key| key == "own" || fields.contains(&key.as_str())), "{keys:?}");
    }
}

#[test]
fn the_manuals_script_enters_its_scene() {
    let page = include_str!("../../../docs/lua.md");
    let script = page.split("```").find_map(|block| block.strip_prefix("lua")).unwrap();
    let game = Game::new();
    game.scenes.borrow_mut().register(8, "docks", "a.scene.json");
    game.run(script);
    assert_eq!([game.frames(), game.frames()].concat(), [""; 0]);
    assert_eq!(game.shown(), ["a"]);
}

#[test]
fn a_script_asks_what_a_download_needs() {
    Game::new().play(
        r#"for _, start in ipairs({ AssetLoader.getDownloadSize, AssetLoader.download }) do
             local download = start({ "a.scene.json" })
             assert(download.totalBytes == nil and download:wait())
             assert(download.totalBytes == 0 and download.missingBytes == 0)
           end
           local ok, why = AssetLoader.download({ "../a" }):wait()
           assert(not ok and why:find("leads out"))"#,
    );
}

#[test]
fn a_script_asks_how_far_the_zones_at_a_place_are() {
    let game = Game::new();
    let zone = hitchless::scene::StreamingZone::new("gone.scene.json", [[0.0; 3]; 2], 5.0);
    game.scenes.borrow_mut().add_zone(zone);
    game.run("assert(SceneManager.getZoneProgress(1, 2, 3) == 0 and SceneManager.getZoneProgress(9, 0, 0) == 1)");
    game.scenes.borrow_mut().set_viewers(&[Default::default()]);
    game.frames();
    game.run("local progress, failed = SceneManager.getZoneProgress(1, 2, 3); assert(progress == 1 and failed == 1)");
    game.run("assert(SceneManager.waitForZones); SceneManager.waitForZones = false");
    assert!(!game.scenes.borrow().wait_for_zones());
}

#[test]
fn a_script_sets_the_gpu_budget_states_a_want_and_moves_the_origin() {
    let game = Game::new();
    let header = b"\0\0\x02\0\0\0\0\0\0\0\0\0\0\x01\0\x01\x20\x28";
    game.source.insert("wall.tga", [&header[..], &[9; 4 << 16]].concat());
    game.play(
        "assert(AssetLoader.gpuBudget == math.huge)
        AssetLoader.gpuBudget, SceneManager.waitForDetail = 2, true
        wall = AssetLoader.load('wall.tga')
        wall:setWant(100)
        assert(wall:wait())",
    );
    game.play(
        "Engine.waitUntil(function() return SceneManager.isSharp end)
        assert(wall.residentLevel == 1 and wall.wantedLevel == 1)
        local memory = Engine.getGpuMemory()
        assert(memory.detailBytes == 87380 and memory.usedBytes > 87380 and memory.blurred == 0)
        assert(SceneManager.loadAsync(7):wait())
        SceneManager.moveOrigin(5, 0, 0)
        assert(SceneManager.getOrigin() == 5 and SceneManager.waitForDetail)",
    );
    assert_eq!(game.streamer.borrow().assets().gpu_budget(), Some(2 << 20));
    assert_eq!(game.host.borrow().shown().next().unwrap().position, [-5.0, 0.0, 0.0]);
}

#[test]
fn setting_an_unknown_property_is_an_error_with_its_line() {
    let game = Game::new();
    for (script, expected) in [
        ("Engine.onSceneLoded = print", "did you mean \"onSceneLoaded\"?"),
        ("SceneManager.speed = 1", "SceneManager has no property \"speed\""),
        ("SceneManager.loadAsync('a').alowActivation = true", "alowActivation"),
    ] {
        let error = game.try_run(script).unwrap_err();
        assert!(error.contains(expected) && error.contains(":1: "), "{error}");
    }
}
