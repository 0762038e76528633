//! Scene, prefab and material files, as assets.
//!
//! A scene is loaded in three layers: each file is parsed by itself, an outline joins the files and
//! checks them as a whole, and only then are the assets that they name started. So files may refer
//! to each other in a circle where that is legal, and a scene that is refused costs no asset.

pub(crate) mod component;
#[cfg(feature = "pack")]
pub mod cooked;
pub(crate) mod json;
pub(crate) mod material;
pub(crate) mod outline;
pub(crate) mod parse;
pub(crate) mod places;
pub(crate) mod review;
pub(crate) mod scene;
