//! Cooked builds: what the cooker makes, and what loads from it.

mod builds;
mod content;
mod damage;
mod pictures;
#[cfg(feature = "http")]
mod served;
mod stored;
mod streaming;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hitchless::*;
use hitchless_cook::{Cook, Report};

use crate::fixtures::{Device, png};

/// A folder of source files, and one for their build.
struct Project(tempfile::TempDir);

impl Project {
    fn of(files: &[(&str, &[u8])]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(project.root()).unwrap();
        files.iter().for_each(|(path, bytes)| project.write(path, bytes));
        project
    }

    fn root(&self) -> PathBuf {
        self.0.path().join("root")
    }

    fn build(&self) -> PathBuf {
        self.0.path().join("build")
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn cooker(&self) -> Cook {
        Cook::new(self.root(), self.build())
    }

    fn cook(&self) -> Report {
        self.cooker().run(["."]).unwrap()
    }

    /// A streamer on the build, whose device samples BC.
    fn cooked(&self) -> Streamer {
        with_bc(from_folder(self.build()))
    }

    fn raw(&self) -> Streamer {
        from_folder(self.root()).build()
    }
}

fn with_bc(builder: Builder) -> Streamer {
    builder.uploader(Device(|device| device.bc = true)).build()
}

/// Every file below a folder.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut files, mut open) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = open.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => open.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                drop(files.insert(
                    path.strip_prefix(folder).unwrap().into(),
                    std::fs::read(&path).unwrap(),
                ))
            }
        }
    }
    files
}

/// Smooth colour with some grain, which differs for each `seed`.
fn photo_texel(seed: u32, x: u32, y: u32) -> [u8; 4] {
    let grain =
        fastrand::Rng::with_seed(u64::from(seed) << 32 | u64::from(y << 16 | x)).f32() * 12.0;
    let wave =
        |step: f32| (120.0 + 90.0 * ((x + 2 * y + 17 * seed) as f32 * step).sin() + grain) as u8;
    [wave(0.011), wave(0.017), wave(0.007), 255]
}

fn photo(seed: u32, width: u32, height: u32) -> Vec<u8> {
    png(width, height, |x, y| photo_texel(seed, x, y))
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), vec![0; len]);
    rng.fill(&mut bytes);
    bytes
}

fn texture(streamer: &Streamer, path: &str, settings: TextureSettings) -> Arc<Texture> {
    streamer.assets().request(path).settings(settings).load().wait().unwrap()
}

/// The mean difference of two textures' bytes.
fn distance(one: &Texture, other: &Texture) -> f64 {
    assert_eq!(one.desc(), other.desc());
    let pairs = one.data().unwrap().iter().zip(other.data().unwrap());
    pairs.map(|(&a, &b)| f64::from(a.abs_diff(b))).sum::<f64>() / one.desc().byte_len() as f64
}

fn reading_bytes(builder: Builder) -> Builder {
    builder.loader_fn(&["dat"], |bytes| Ok(bytes.to_vec()))
}

/// All of a model as text, with the bytes of its meshes.
fn describe(model: &Model) -> String {
    let mut text = format!("{model:?}");
    for mesh in model.meshes.iter().flat_map(|group| &group.primitives).map(|it| &it.mesh) {
        let indices = mesh.indices.as_ref().and_then(|indices| indices.buffer.data());
        text += &format!(
            "{:?}",
            [mesh.vertices.data(), indices].map(|it| it.map(pack_format::Hash::of))
        );
    }
    text
}
