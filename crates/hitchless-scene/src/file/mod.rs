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
pub(crate) mod scene;

/// The end of a warning about a name that is not among `names`. It is empty if none of them is close.
pub(crate) fn did_you_mean<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    match hitchless_core::__private::nearest(wanted, names) {
        Some(nearest) => format!("; did you mean \"{nearest}\"?"),
        None => String::new(),
    }
}
