//! Where Hitchless gets bytes from. Games use these through the `hitchless` crate.

mod folder;
mod memory;

pub use folder::FolderSource;
pub use memory::MemorySource;
