//! Registers Hitchless in a game's own Lua state, on Lua 5.4 or LuaJIT.
//!
//! Scripts run on the engine thread only, so mlua's feature `send` must be off.
//!
//! ```
//! use std::{cell::RefCell, rc::Rc};
//! use hitchless::{Streamer, scene::{SceneHost, Scenes}};
//!
//! fn play<H: SceneHost>(lua: &mlua::Lua, streamer: Streamer, host: H) -> mlua::Result<()> {
//!     let scenes = Rc::new(RefCell::new(Scenes::new(streamer.assets())));
//!     let (streamer, host) = (Rc::new(RefCell::new(streamer)), Rc::new(RefCell::new(host)));
//!     let bindings = hitchless_lua::Bindings::register(lua, &streamer, &scenes, &host)?;
//!     lua.load("SceneManager.loadScene('docks.scene.json')").exec()?;
//!     loop {
//!         scenes.borrow_mut().pump(&mut streamer.borrow_mut(), &mut *host.borrow_mut());
//!         bindings.update().iter().for_each(|error| eprintln!("{error}"));
//!     }
//! }
//! ```

mod args;
mod assets;
mod engine;
mod game;
mod holdings;
mod module;
mod progress;
mod scenes;

use std::cell::RefCell;
use std::rc::Rc;

pub use args::describe;
#[doc(hidden)]
pub use args::refuse_other_fields;
#[doc(hidden)]
pub use game::Game;
use hitchless::Streamer;
use hitchless::scene::{EntityId, SceneEvent, SceneHost, Scenes};
#[doc(hidden)]
pub use holdings::Holdings;
pub use mlua;
use mlua::{Function, Lua, Table, Value};

/// The API as annotations for the Lua language server.
pub const ANNOTATIONS: &str = include_str!("../hitchless.d.lua");

/// The registry's key for what `runtime.lua` returns.
const RUNTIME: &str = "hitchless.runtime";

/// The library in one Lua state. Engine thread.
pub struct Bindings {
    lua: Lua,
    game: Rc<dyn Game>,
    /// What `runtime.lua` returns.
    runtime: Table,
}

impl Bindings {
    /// Sets the globals `Engine`, `ThreadPoolManager`, `ResourceProgress`, `SceneManager` and
    /// `AssetLoader`; where one is a table already, the names are added to it. A script that calls
    /// in while the game has borrowed what that call needs gets an error.
    pub fn register<H: SceneHost>(
        lua: &Lua,
        streamer: &Rc<RefCell<Streamer>>,
        scenes: &Rc<RefCell<Scenes>>,
        host: &Rc<RefCell<H>>,
    ) -> mlua::Result<Self> {
        let (streamer, scenes, host) = (streamer.clone(), scenes.clone(), host.clone());
        Self::register_for(
            lua,
            Rc::new(game::SharedCells { streamer, scenes, host }),
            &Rc::default(),
        )
    }

    /// Like [`register`](Self::register), for a game that keeps its parts in another way.
    #[doc(hidden)]
    pub fn register_for(
        lua: &Lua,
        game: Rc<dyn Game>,
        holdings: &Rc<Holdings>,
    ) -> mlua::Result<Self> {
        let assets = game.with_streamer(|streamer| streamer.assets().clone())?;
        let runtime: Table = lua.load(include_str!("runtime.lua")).set_name("=hitchless").eval()?;
        lua.set_named_registry_value(args::WAIT, runtime.get::<Function>("wait")?)?;
        lua.set_named_registry_value(RUNTIME, &runtime)?;
        engine::register(lua, &runtime, &assets, &game)?;
        progress::register(lua, &runtime, &assets)?;
        assets::register(lua, &runtime, &assets, holdings)?;
        scenes::register(lua, &runtime, &game)?;
        Ok(Self { lua: lua.clone(), game, runtime })
    }

    /// Those that were last registered in `lua`, for a game that cannot know when that is closed and so
    /// keeps none.
    #[doc(hidden)]
    pub fn registered_in(lua: &Lua, game: Rc<dyn Game>) -> mlua::Result<Self> {
        Ok(Self { lua: lua.clone(), game, runtime: lua.named_registry_value(RUNTIME)? })
    }

    /// Call it once after each pump. It runs the handlers of that pump's events, resumes what
    /// `Engine.spawn` has started, and returns the errors in those scripts, with file and line.
    pub fn update(&self) -> Vec<String> {
        self.try_update().unwrap_or_else(|error| vec![describe(&error)])
    }

    fn try_update(&self) -> mlua::Result<Vec<String>> {
        let events = self.game.with_scenes(|scenes| scenes.events().to_vec())?;
        let fire = self.runtime.get::<Function>("fire")?;
        for event in events {
            match event {
                SceneEvent::Changed { group, scene, .. } => {
                    fire.call::<()>(("onSceneLoaded", &*scene, group.to_bits()))?;
                }
                SceneEvent::Failed { group, error, .. } => {
                    fire.call(("onSceneFailed", error.to_string(), group.to_bits()))?
                }
                _ => {}
            }
        }
        let errors: Vec<Value> = self.runtime.get::<Function>("update")?.call(())?;
        errors
            .into_iter()
            .map(|error| {
                error.as_error().map_or_else(|| error.to_string(), |error| Ok(describe(error)))
            })
            .collect()
    }

    /// An entity's `SceneLoader` component, for the game's own entity type to give to scripts; nil if
    /// it has none.
    pub fn scene_loader(&self, entity: EntityId) -> mlua::Result<Value> {
        scenes::component(&self.lua, &self.game, entity)
    }

    /// Runs `call` on behalf of `owner`. The handlers and coroutines that it sets up, and those that
    /// they do, end with [`disown`](Self::disown). If any of that fails after `owner` has held the loading
    /// screen, the screen is released.
    pub fn as_owner<T>(
        &self,
        owner: &Table,
        call: impl FnOnce() -> mlua::Result<T>,
    ) -> mlua::Result<T> {
        let before: Value = self.runtime.get("owner")?;
        self.runtime.set("owner", owner)?;
        let result = call();
        self.runtime.set("owner", before)?;
        if result.is_err() {
            // Inside a pump this fails too, and the script's own error says more.
            drop(self.runtime.get::<Function>("note_failure")?.call::<()>(owner));
        }
        result
    }

    /// On whose behalf the code that is running now runs.
    #[doc(hidden)]
    pub fn owner(&self) -> Option<Table> {
        self.runtime.get("owner").ok()
    }

    /// Has a failure of `owner` release the loading screen, whoever has held it. It is for the scripts
    /// of that screen.
    #[doc(hidden)]
    pub fn release_loading_on_failure(&self, owner: &Table) -> mlua::Result<()> {
        self.runtime.get::<Function>("note_holder")?.call(owner)
    }

    /// Ends the handlers and coroutines of `owner`, as when a script's entity has gone.
    pub fn disown(&self, owner: &Table) -> mlua::Result<()> {
        self.runtime.get::<Function>("disown")?.call(owner)
    }
}

hitchless::__opaque_debug!(Bindings);
