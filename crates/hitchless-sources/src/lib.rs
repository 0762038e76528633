//! Where Hitchless gets bytes from. Games use these through the `hitchless` crate.

#[cfg(all(any(feature = "http", feature = "pack"), not(target_family = "wasm")))]
mod cache_folder;
mod folder;
#[cfg(feature = "http")]
mod http;
mod listing;
mod memory;
mod overlay;
#[cfg(feature = "pack")]
mod pack;
mod stamp;
#[cfg(all(feature = "watch", not(target_family = "wasm")))]
mod watch;
#[cfg(feature = "zip")]
mod zip;

pub use folder::FolderSource;
#[cfg(feature = "http")]
pub use http::{HttpOptions, HttpSource};
pub use memory::MemorySource;
pub use overlay::OverlaySource;
#[cfg(feature = "pack")]
pub use pack::PackSource;
#[cfg(feature = "pack")]
#[doc(hidden)]
pub use pack::format as pack_format;
#[cfg(feature = "zip")]
pub use zip::ZipSource;

/// The file that makes a folder or a URL a cooked build, and names its current index.
const BUILD_FILE: &str = "hitchless.build";

fn not_found() -> hitchless_core::Error {
    std::io::Error::from(std::io::ErrorKind::NotFound).into()
}
