//! `hitchless inspect`: describes assets.

use std::collections::VecDeque;
use std::io::{self, Write};

use hitchless::scene::Scene;
use hitchless::{AnyHandle, Error, Model, Shader, Sound, Terrain, Texture, TextureFormat};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::files::Files;
use crate::load::report::Finding;
use crate::terminal::Plain;

/// How many files load ahead of the one that is being described.
const WINDOW: usize = 8;

#[derive(Serialize)]
struct Line {
    path: String,
    #[serde(flatten)]
    description: Description,
    problems: Vec<Finding>,
    warnings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Description {
    Failed {
        error: String,
        kind: &'static str,
    },
    Picture {
        width: u32,
        height: u32,
        rgba8_sha256: Option<String>,
        detail: String,
    },
    Model {
        nodes: usize,
        meshes: usize,
        primitives: usize,
        vertices: u64,
        indices: u64,
        materials: usize,
        images: usize,
        skins: usize,
        animations: usize,
        #[serde(rename = "extensionsRequired")]
        extensions_required: Vec<String>,
    },
    Scene {
        entities: usize,
        assets: usize,
    },
    Sound {
        sample_rate: u32,
        channels: usize,
        frames: usize,
    },
    Terrain {
        width: usize,
        height: usize,
        chunks: usize,
    },
    Shader {
        entry_points: Vec<String>,
    },
    Material {},
    Other {},
}

pub(crate) fn run(files: &Files, json: bool) -> io::Result<bool> {
    let mut streamer = files.builder().cache_limit(64 << 20).build();
    let assets = streamer.assets().clone();
    let mut requests = files.expand(&assets).into_iter().map(|file| match file {
        Ok(path) => (Ok(assets.load_any(&path)), path),
        Err(error) => (Err(error.clone()), error.path().to_owned()),
    });
    let mut loading: VecDeque<_> = requests.by_ref().take(WINDOW).collect();
    let (mut out, mut all_well) = (io::stdout().lock(), true);
    while let Some((handle, path)) = loading.pop_front() {
        loading.extend(requests.next());
        let line = describe(path, handle);
        all_well &=
            line.problems.is_empty() && !matches!(line.description, Description::Failed { .. });
        if json {
            writeln!(out, "{}", serde_json::to_string(&line)?)?;
        } else {
            print(&mut out, &line)?;
        }
        streamer.pump();
    }
    Ok(all_well)
}

fn describe(path: String, handle: Result<AnyHandle, Error>) -> Line {
    let (problems, warnings) = Default::default();
    let handle = match handle.and_then(|handle| handle.wait().map(|()| handle)) {
        Ok(handle) => handle,
        Err(error) => {
            let description =
                Description::Failed { error: error.to_string(), kind: error.kind().name() };
            return Line { path, description, problems, warnings };
        }
    };
    let picture = || Some(picture(&*handle.typed::<Texture>()?.get()?));
    let model = || Some(model(&*handle.typed::<Model>()?.get()?));
    let scene = || {
        let scene = handle.typed::<Scene>()?.get()?;
        Some(Description::Scene { entities: scene.entities(), assets: scene.named().len() })
    };
    let sound = || {
        let sound = handle.typed::<Sound>()?.get()?;
        Some(Description::Sound {
            sample_rate: sound.sample_rate,
            channels: sound.channels,
            frames: sound.frames(),
        })
    };
    let terrain = || {
        let terrain = handle.typed::<Terrain>()?.get()?;
        let [width, height] = terrain.samples();
        Some(Description::Terrain { width, height, chunks: terrain.chunks.len() })
    };
    let shader = || {
        Some(Description::Shader {
            entry_points: handle.typed::<Shader>()?.get()?.entry_points.clone(),
        })
    };
    let material =
        || handle.typed::<hitchless::model::Material>().map(|_| Description::Material {});
    let description =
        picture().or_else(model).or_else(scene).or_else(sound).or_else(terrain).or_else(shader);
    Line {
        path,
        description: description.or_else(material).unwrap_or(Description::Other {}),
        problems: handle.problems().iter().map(Finding::from).collect(),
        warnings: handle.warnings().iter().map(Finding::from).collect(),
    }
}

fn picture(texture: &Texture) -> Description {
    let desc = texture.desc();
    let pixels = texture.data().and_then(|all| all.get(desc.level_range(0))).unwrap_or_default();
    Description::Picture {
        width: desc.width,
        height: desc.height,
        rgba8_sha256: matches!(desc.format, TextureFormat::Rgba8 | TextureFormat::Rgba8Srgb)
            .then(|| Sha256::digest(pixels).iter().map(|byte| format!("{byte:02x}")).collect()),
        detail: format!(
            "format={:?} levels={} kind={:?} layers={}",
            desc.format, desc.levels, desc.kind, desc.layers
        ),
    }
}

fn model(model: &Model) -> Description {
    let primitives = || model.meshes.iter().flat_map(|mesh| &mesh.primitives);
    Description::Model {
        nodes: model.nodes.len(),
        meshes: model.meshes.len(),
        primitives: primitives().count(),
        vertices: primitives().map(|primitive| u64::from(primitive.stored_vertices)).sum(),
        indices: primitives().map(|primitive| u64::from(primitive.stored_indices)).sum(),
        materials: model.materials.len(),
        images: model.images.len(),
        skins: model.skins.len(),
        animations: model.animations.len(),
        extensions_required: model.extensions_required.clone(),
    }
}

fn print(out: &mut impl Write, line: &Line) -> io::Result<()> {
    let path = Plain(&line.path);
    match &line.description {
        Description::Failed { error, .. } => writeln!(out, "error: {}", Plain(error))?,
        Description::Picture { width, height, detail, .. } => {
            writeln!(out, "{path}: picture, {width} x {height}, {detail}")?;
        }
        Description::Model {
            nodes,
            meshes,
            primitives,
            vertices,
            indices,
            materials,
            images,
            skins,
            animations,
            ..
        } => {
            writeln!(out, "{path}: model")?;
            writeln!(
                out,
                "  nodes {nodes}, meshes {meshes}, primitives {primitives}, vertices {vertices}, indices {indices}"
            )?;
            writeln!(
                out,
                "  materials {materials}, images {images}, skins {skins}, animations {animations}"
            )?;
        }
        Description::Scene { entities, assets } => {
            writeln!(out, "{path}: scene, entities {entities}, assets {assets}")?
        }
        Description::Sound { sample_rate, channels, frames } => {
            writeln!(out, "{path}: sound, {sample_rate} Hz, channels {channels}, frames {frames}")?;
        }
        Description::Terrain { width, height, chunks } => {
            writeln!(out, "{path}: terrain, {width} x {height}, chunks {chunks}")?;
        }
        Description::Shader { entry_points } => {
            writeln!(out, "{path}: shader, entry points {}", Plain(entry_points.join(", ")))?;
        }
        Description::Material {} => writeln!(out, "{path}: material")?,
        Description::Other {} => writeln!(out, "{path}: loaded")?,
    }
    line.problems
        .iter()
        .try_for_each(|found| writeln!(out, "  problem: {}", Plain(&found.message)))?;
    line.warnings.iter().try_for_each(|found| writeln!(out, "  warning: {}", Plain(&found.message)))
}
