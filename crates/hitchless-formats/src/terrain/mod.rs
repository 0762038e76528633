//! Turns a heightmap or a height function into chunks of mesh.

mod chunk;
mod heightmap;

use std::any::Any;
use std::sync::Arc;

use hitchless_core::{Asset, BuildKind, Error, LoadContext, Loader, Mesh, MeshSettings, Result};

use crate::identity::Identity;
use heightmap::Heights;

type HeightFunction = dyn Fn(f32, f32) -> f32 + Send + Sync;

/// Ground, centred on the origin in X and Z, with a heightmap's top row at -Z.
///
/// ```
/// # use hitchless_formats::{Terrain, TerrainSettings};
/// # fn run(assets: &hitchless_core::Assets) -> hitchless_core::Result<()> {
/// let settings = TerrainSettings::default().with_size([512.0, 60.0, 512.0]);
/// let island = assets.request::<Terrain>("island.r16").settings(settings).load().wait()?;
/// println!("{} meshes, {} m high in the middle", island.chunks.len(), island.height_at(0.0, 0.0));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Terrain {
    /// Row after row, all in the terrain's own space, with normals, tangents, and texture
    /// coordinates that go from 0 to 1 across the whole. Neighbours have equal vertices along
    /// their common edge.
    pub chunks: Vec<Mesh>,
    /// An engine's own form of it, for a loader that wraps ours to make on the worker.
    pub attachment: Option<Arc<dyn Any + Send + Sync>>,
    heights: Arc<Heights>,
    /// The least and the greatest height.
    range: [f32; 2],
}

impl Asset for Terrain {
    type Settings = TerrainSettings;
    const KIND: BuildKind = BuildKind::Terrain;

    fn cpu_bytes(&self) -> Option<u64> {
        Some(size_of_val(&*self.heights.values) as u64)
    }
}

impl Terrain {
    /// The number of samples along X and along Z.
    pub fn samples(&self) -> [usize; 2] {
        self.heights.cells().map(|cells| cells + 1)
    }

    /// The least and the greatest corner of the box around it.
    pub fn bounds(&self) -> [[f32; 3]; 2] {
        let ([x, _, z], [low, high]) = (self.heights.size, self.range);
        [[-x / 2.0, low, -z / 2.0], [x / 2.0, high, z / 2.0]]
    }

    /// The height of the meshes at a point; beyond the edge, that of the edge.
    pub fn height_at(&self, x: f32, z: f32) -> f32 {
        let heights = &*self.heights;
        let cell = |at: f32, size: f32, cells: usize| {
            let place = (at / size + 0.5).clamp(0.0, 1.0) * cells as f32;
            let index = (place as usize).min(cells - 1);
            (index + heights.apron, place - index as f32)
        };
        let (column, u) = cell(x, heights.size[0], heights.cells()[0]);
        let (row, v) = cell(z, heights.size[2], heights.cells()[1]);
        let (right, below) = (heights.at(column + 1, row), heights.at(column, row + 1));
        if u + v <= 1.0 {
            (1.0 - u - v) * heights.at(column, row) + u * right + v * below
        } else {
            (u + v - 1.0) * heights.at(column + 1, row + 1) + (1.0 - v) * right + (1.0 - u) * below
        }
    }
}

impl std::fmt::Debug for Terrain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Terrain").field(&self.samples()).finish()
    }
}

/// How a terrain is made. Loads that differ in this give different assets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TerrainSettings {
    /// As bits, so that it can be compared.
    size: Option<[u32; 3]>,
    chunk_cells: u32,
    columns: Option<u32>,
    has_apron: bool,
    function: Option<(Identity<HeightFunction>, [u32; 2])>,
    meshes: MeshSettings,
}

#[cfg(all(feature = "pack", feature = "gltf"))]
crate::__stored_struct!(TerrainSettings { size, chunk_cells, columns, has_apron; function, meshes });

impl Default for TerrainSettings {
    fn default() -> Self {
        Self {
            size: None,
            chunk_cells: 64,
            columns: None,
            has_apron: false,
            function: None,
            meshes: MeshSettings::default(),
        }
    }
}

impl TerrainSettings {
    /// Sets the extent along X and Z, and the height of white. Default: a metre between samples,
    /// and 100 m high.
    #[must_use]
    pub fn with_size(self, size: [f32; 3]) -> Self {
        Self { size: Some(size.map(f32::to_bits)), ..self }
    }

    /// Sets the cells along a chunk's side, from 8 to 254. Default: 64.
    #[must_use]
    pub fn with_chunk_cells(self, chunk_cells: u32) -> Self {
        Self { chunk_cells, ..self }
    }

    /// Sets the samples in a row of a raw file. Default: the file is square.
    #[must_use]
    pub fn with_columns(self, columns: u32) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Sets whether the outermost samples of the heightmap are those of the tiles around it. They are
    /// then left out of the terrain, and make the normals on its edges equal to those of its neighbours.
    /// A function is asked for one more sample on each side. Default: no.
    #[must_use]
    pub fn with_apron(self, has_apron: bool) -> Self {
        Self { has_apron, ..self }
    }

    /// Takes heights in metres from `height(x, z)`, at this many samples along X and Z. It is
    /// called on several workers. No file is read, and the load's path is only a name.
    #[must_use]
    pub fn with_function(
        self,
        samples: [u32; 2],
        height: impl Fn(f32, f32) -> f32 + Send + Sync + 'static,
    ) -> Self {
        Self { function: Some((Identity(Arc::new(height)), samples)), ..self }
    }

    /// Sets the form of its geometry.
    #[must_use]
    pub fn with_meshes(self, meshes: MeshSettings) -> Self {
        Self { meshes, ..self }
    }
}

/// Loads a [`Terrain`] from a PNG, an EXR or a TIFF, or from raw little-endian 16-bit samples.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TerrainLoader;

impl TerrainLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for TerrainLoader {
    type Asset = Terrain;

    fn extensions(&self) -> &[&str] {
        &["r16"]
    }

    async fn load(&self, ctx: &LoadContext, settings: &TerrainSettings) -> Result<Terrain> {
        let cells = settings.chunk_cells as usize;
        if !(8..=254).contains(&cells) {
            return Err(Error::malformed(format_args!(
                "a chunk has 8 to 254 cells a side, not {cells}"
            )));
        }
        let heights = Arc::new(Heights::load(ctx, settings).await?);
        let mut strips = Vec::new();
        for top in (0..heights.cells()[1]).step_by(cells) {
            let (heights, meshes) = (heights.clone(), settings.meshes.clone());
            strips.push(ctx.child(move |ctx| async move {
                let mut strip = Vec::new();
                for left in (0..heights.cells()[0]).step_by(cells) {
                    let data = chunk::build(&ctx, &heights, [left, top], cells).await;
                    strip.push(ctx.upload_mesh(data, &meshes).await?);
                }
                Ok(strip)
            }));
            ctx.checkpoint().await;
        }
        let (mut chunks, count) = (Vec::new(), strips.len());
        for (index, strip) in strips.into_iter().enumerate() {
            chunks.extend(strip.await?);
            ctx.progress((index + 1) as f64 / count as f64);
        }
        let widen = |[low, high]: [f32; 2], it: &Mesh| {
            [low.min(it.bounds[0][1]), high.max(it.bounds[1][1])]
        };
        let range = chunks.iter().fold([f32::MAX, f32::MIN], widen);
        Ok(Terrain { chunks, attachment: None, heights, range })
    }
}
