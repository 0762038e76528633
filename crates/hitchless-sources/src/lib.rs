//! Where Hitchless gets bytes from. Games use these through the `hitchless` crate.

mod folder;
#[cfg(feature = "http")]
mod http;
mod listing;
mod memory;
mod overlay;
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
#[cfg(feature = "zip")]
pub use zip::ZipSource;

fn not_found() -> hitchless_core::Error {
    std::io::Error::from(std::io::ErrorKind::NotFound).into()
}
