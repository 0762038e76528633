//! How scripts reach the game's streamer and scenes.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use hitchless::Streamer;
use hitchless::scene::{LoadOptions, SceneHost, SceneLoad, SceneRef, Scenes};
use mlua::{Error, Result};

/// Whoever owns the streamer, the scenes and their host. Each method fails if they are in use.
#[allow(missing_docs)]
pub trait Game: 'static {
    fn lend_streamer(&self, to: &mut dyn FnMut(&mut Streamer)) -> Result<()>;
    fn lend_scenes(&self, to: &mut dyn FnMut(&mut Scenes)) -> Result<()>;
    /// These two need the host as well.
    fn load_scene(&self, scene: SceneRef, options: LoadOptions) -> Result<SceneLoad>;
    fn move_origin(&self, offset: [f64; 3]) -> Result<()>;
}

fn borrow_from<Lent, T>(
    lend: impl FnOnce(&mut dyn FnMut(&mut Lent)) -> Result<()>,
    act: impl FnOnce(&mut Lent) -> T,
) -> Result<T> {
    let (mut act, mut result) = (Some(act), None);
    lend(&mut |lent| result = act.take().map(|act| act(lent)))?;
    Ok(result.expect("a game that does not fail lends once"))
}

impl dyn Game {
    pub(crate) fn with_streamer<T>(&self, act: impl FnOnce(&mut Streamer) -> T) -> Result<T> {
        borrow_from(|to| self.lend_streamer(to), act)
    }

    pub(crate) fn with_scenes<T>(&self, act: impl FnOnce(&mut Scenes) -> T) -> Result<T> {
        borrow_from(|to| self.lend_scenes(to), act)
    }
}

/// A game in Rust, which shares its parts through cells.
pub(crate) struct SharedCells<H> {
    pub(crate) streamer: Rc<RefCell<Streamer>>,
    pub(crate) scenes: Rc<RefCell<Scenes>>,
    pub(crate) host: Rc<RefCell<H>>,
}

fn borrow<T>(cell: &RefCell<T>) -> Result<RefMut<'_, T>> {
    cell.try_borrow_mut().map_err(|_| Error::runtime("this cannot be called inside a pump"))
}

impl<H: SceneHost> Game for SharedCells<H> {
    fn lend_streamer(&self, to: &mut dyn FnMut(&mut Streamer)) -> Result<()> {
        borrow(&self.streamer).map(|mut streamer| to(&mut streamer))
    }

    fn lend_scenes(&self, to: &mut dyn FnMut(&mut Scenes)) -> Result<()> {
        borrow(&self.scenes).map(|mut scenes| to(&mut scenes))
    }

    fn load_scene(&self, scene: SceneRef, options: LoadOptions) -> Result<SceneLoad> {
        Ok(borrow(&self.scenes)?.load_scene_with(&mut *borrow(&self.host)?, scene, options))
    }

    fn move_origin(&self, offset: [f64; 3]) -> Result<()> {
        borrow(&self.scenes)?.move_origin(&mut *borrow(&self.host)?, offset);
        Ok(())
    }
}
