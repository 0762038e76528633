#![doc = include_str!("../README.md")]

pub use hitchless_core::*;
pub use hitchless_formats::*;
pub use hitchless_sources::*;
#[cfg(feature = "wgpu-29")]
pub use hitchless_wgpu::wgpu_29;

/// A builder with the loader of every format whose feature is on, and no source yet.
pub fn builder() -> Builder {
    let builder = Streamer::builder().loader(TextureLoader::new());
    #[cfg(feature = "gltf")]
    let builder = builder
        .loader(GltfLoader::new())
        .loader(PartLoader::<model::MeshGroup>::new())
        .loader(PartLoader::<model::Material>::new())
        .loader(PartLoader::<model::Animation>::new())
        .loader(PartLoader::<Texture>::new());
    builder
}

/// [`builder`], reading from the folder `root`.
pub fn from_folder(root: impl AsRef<std::path::Path>) -> Builder {
    builder().source(FolderSource::new(root))
}
