//! The trait that adds a file format.

use super::asset::Asset;
use super::context::LoadContext;
use crate::base::error::Result;

/// Turns a file into an asset.
///
/// `load` runs on a worker or, with zero workers, inside the pump. It must not block, and should
/// reach a [`checkpoint`](LoadContext::checkpoint) about every quarter of a millisecond. If it
/// panics, only its asset fails.
///
/// ```
/// use hitchless_core::{Asset, LoadContext, Loader, Result, Streamer, testkit::Sim};
///
/// struct Lines(usize);
///
/// impl Asset for Lines {
///     type Settings = ();
/// }
///
/// struct LinesLoader;
///
/// impl Loader for LinesLoader {
///     type Asset = Lines;
///
///     fn extensions(&self) -> &[&str] {
///         &["txt"]
///     }
///
///     async fn load(&self, ctx: &LoadContext, _: &()) -> Result<Lines> {
///         Ok(Lines(ctx.read().await?.split(|&byte| byte == b'\n').count()))
///     }
/// }
///
/// let sim = Sim::new(1, Streamer::builder().loader(LinesLoader));
/// sim.source.insert("a.txt", "one\ntwo");
/// assert_eq!(sim.assets().load::<Lines>("a.txt").wait()?.0, 2);
/// # Ok::<(), hitchless_core::Error>(())
/// ```
pub trait Loader: Send + Sync + 'static {
    /// What it makes.
    type Asset: Asset;

    /// The endings of its files, without the first dot, such as `"png"` or `"scene.json"`. They
    /// choose the loader when a request names no type, or when a type has several loaders.
    fn extensions(&self) -> &[&str];

    /// Whether it serves requests for a named [`part`](LoadContext::part) of a file, rather than
    /// requests for whole files.
    fn loads_parts(&self) -> bool {
        false
    }

    /// Whether a scene's `"model"` may name its files, although it makes an asset of the game's own
    /// type. The scene's host then gets that asset as the entity's `custom_model`.
    fn makes_custom_models(&self) -> bool {
        false
    }

    /// Makes the asset. Write it as an `async fn`.
    fn load(
        &self,
        ctx: &LoadContext,
        settings: &<Self::Asset as Asset>::Settings,
    ) -> impl Future<Output = Result<Self::Asset>> + Send;
}

/// A loader made of a function from bytes to a value.
pub(crate) struct FnLoader<F> {
    pub(crate) extensions: &'static [&'static str],
    pub(crate) parse: F,
}

impl<T: Asset, F: Fn(&[u8]) -> Result<T> + Send + Sync + 'static> Loader for FnLoader<F> {
    type Asset = T;

    fn extensions(&self) -> &[&str] {
        self.extensions
    }

    async fn load(&self, ctx: &LoadContext, _: &T::Settings) -> Result<T> {
        let bytes = ctx.read().await?;
        ctx.checkpoint().await;
        (self.parse)(&bytes)
    }
}
