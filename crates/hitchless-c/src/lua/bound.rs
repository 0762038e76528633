//! Binds a Lua state to a streamer of the C interface.

use std::rc::Rc;

use hitchless::Streamer;
use hitchless::scene::{LoadOptions, SceneLoad, SceneRef, Scenes};
use hitchless_lua::mlua::{Error, Lua, Result};
use hitchless_lua::{Bindings, Game, describe};

use super::lua_State;
use crate::boundary::hl_status::{HL_ERROR_BAD_HANDLE, HL_ERROR_OTHER};
use crate::boundary::{Failure, Outcome, bad_argument};
use crate::handles::hl_streamer;
use crate::owner::Call;
use crate::streamer::Engine;

/// Scripts keep only the handle, so that they hold no part of a streamer that is gone.
struct ByHandle(hl_streamer);

impl ByHandle {
    fn with_engine<T>(&self, act: impl FnOnce(&mut Engine) -> T) -> Result<T> {
        let _call = Call::begin();
        self.0.with_engine(|engine| Ok(act(engine))).map_err(|failure| match failure {
            Failure(HL_ERROR_BAD_HANDLE, _) => Error::runtime("the streamer has been destroyed"),
            Failure(_, text) => Error::runtime(text),
        })
    }
}

impl Game for ByHandle {
    fn lend_streamer(&self, to: &mut dyn FnMut(&mut Streamer)) -> Result<()> {
        self.with_engine(|engine| to(&mut engine.streamer))
    }

    fn lend_scenes(&self, to: &mut dyn FnMut(&mut Scenes)) -> Result<()> {
        self.with_engine(|engine| to(&mut engine.scenes))
    }

    fn load_scene(&self, scene: SceneRef, options: LoadOptions) -> Result<SceneLoad> {
        self.with_engine(|Engine { scenes, host, .. }| scenes.load_scene_with(host, scene, options))
    }

    fn move_origin(&self, offset: [f64; 3]) -> Result<()> {
        self.with_engine(|Engine { scenes, host, .. }| scenes.move_origin(host, offset))
    }
}

pub(super) unsafe fn open(streamer: hl_streamer, state: *mut lua_State) -> Outcome {
    let holdings = streamer.with_engine(|engine| Ok(engine.held_by_scripts.clone()))?;
    // SAFETY: the state is open during this call, and the reference does not outlive that.
    let lua = unsafe { Lua::get_or_init_from_ptr(state.cast()) };
    let bindings = Bindings::register_for(lua, Rc::new(ByHandle(streamer)), &holdings);
    bindings.map(drop).map_err(|error| Failure(HL_ERROR_OTHER, describe(&error)))
}

pub(super) unsafe fn update(streamer: hl_streamer, state: *mut lua_State) -> Outcome<Vec<String>> {
    streamer.with_engine(|_| Ok(()))?;
    // SAFETY: as in `open`.
    let lua = unsafe { Lua::get_or_init_from_ptr(state.cast()) };
    let bindings = Bindings::registered_in(lua, Rc::new(ByHandle(streamer)));
    Ok(bindings.map_err(|_| bad_argument("state", "has not been given to hl_lua_open"))?.update())
}
