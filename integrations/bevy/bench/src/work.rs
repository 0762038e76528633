//! What is loaded, and by whom.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::glb::glb;

const HEAVY: [&str; 7] = [
    "Avocado/Avocado.gltf",
    "FlightHelmet/FlightHelmet.gltf",
    "GlamVelvetSofa/GlamVelvetSofa.glb",
    "SheenChair/SheenChair.gltf",
    "StainedGlassLamp/StainedGlassLamp.gltf",
    "ToyCar/ToyCar.gltf",
    "WaterBottle/WaterBottle.gltf",
];
pub(crate) const URGENT: &str = "kit/kenney-platformer/models/character.glb";
const SMALL_FILES: usize = 10_000;
/// Both loaders make two entities of a node with a mesh.
const NODES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Work {
    Heavy,
    Cooked,
    Pictures,
    Entities,
    SmallFiles,
    Urgent,
    Cancel,
}

impl Work {
    pub(crate) const ALL: [Self; 7] = [
        Self::Heavy,
        Self::Cooked,
        Self::Pictures,
        Self::Entities,
        Self::SmallFiles,
        Self::Urgent,
        Self::Cancel,
    ];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Heavy => "Heavy",
            Self::Cooked => "Heavy, cooked for Hitchless",
            Self::Pictures => "Two 4096² PNGs",
            Self::Entities => "100,000 entities",
            Self::SmallFiles => "10,000 small GLBs",
            Self::Urgent => "An urgent model, 200 ms into Heavy",
            Self::Cancel => "Cancelling Heavy at 200 ms",
        }
    }

    pub(crate) fn is_generated(self) -> bool {
        matches!(self, Self::Entities | Self::SmallFiles)
    }

    pub(crate) fn peers(self) -> &'static [Peer] {
        use Peer::*;
        match self {
            Self::Heavy => &[
                Default,
                DefaultPipelined,
                Tuned,
                Uncapped,
                Plugin,
                PluginPipelined,
                Warming,
                WarmingPipelined,
                Alone,
                Blocking,
                WholeAssets,
            ],
            Self::Cooked => &[
                Default,
                DefaultPipelined,
                Tuned,
                Uncapped,
                SameBlocks,
                Plugin,
                PluginPipelined,
                Warming,
                WarmingPipelined,
                Alone,
            ],
            Self::Entities => &[Default, Plugin],
            Self::Urgent | Self::Cancel => &[Default, Tuned, Plugin, Alone],
            _ => &[Default, Tuned, Uncapped, Plugin, Alone, Blocking, WholeAssets],
        }
    }

    /// Reads each file, and those beside a model, since the system may have evicted them.
    pub(crate) fn warm_page_cache(self, root: &Path) {
        let paths = self.paths().into_iter().chain((self == Self::Urgent).then(|| URGENT.into()));
        let folders: BTreeSet<_> =
            paths.filter_map(|it| Some(root.join(it).parent()?.to_owned())).collect();
        let files = folders
            .into_iter()
            .chain([root.join("packs")])
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten();
        files.for_each(|file| drop(std::fs::read(file.path())));
    }

    pub(crate) fn paths(self) -> Vec<String> {
        match self {
            Self::Pictures => {
                ["albedo", "normal"].map(|it| format!("heavy/textures-4k/column_{it}.png")).into()
            }
            Self::Entities => vec!["crowd.glb".into()],
            Self::SmallFiles => (0..SMALL_FILES).map(|n| format!("{n}.glb")).collect(),
            _ => HEAVY.map(|model| format!("heavy/{model}")).into(),
        }
    }
}

fn triangles(nodes: Value, height: f32) -> Vec<u8> {
    let json = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{
            "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
            "min": [0, 0, 0], "max": [1, height, 0],
        }],
        "bufferViews": [{"buffer": 0, "byteLength": 36}], "buffers": [{"byteLength": 36}],
    });
    glb(json.to_string(), bytemuck::cast_slice(&[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, height, 0.0]))
}

pub(crate) fn generate() -> std::io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    for (n, path) in Work::SmallFiles.paths().iter().enumerate() {
        std::fs::write(folder.path().join(path), triangles(json!([{"mesh": 0}]), 1.0 + n as f32))?;
    }
    let top = json!({"children": (1..=NODES).collect::<Vec<_>>()});
    let crowd = (0..NODES).map(|n| json!({"mesh": 0, "translation": [n % 250, n / 250, 0]}));
    std::fs::write(
        folder.path().join("crowd.glb"),
        triangles([top].into_iter().chain(crowd).collect(), 1.0),
    )?;
    Ok(folder)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Peer {
    Default,
    DefaultPipelined,
    Tuned,
    Uncapped,
    SameBlocks,
    Plugin,
    PluginPipelined,
    /// The plugin as it comes, which also compiles the pipelines. No other peer does.
    Warming,
    WarmingPipelined,
    Alone,
    Blocking,
    WholeAssets,
}

impl Peer {
    pub(crate) fn is_bevy(self) -> bool {
        self < Self::Alone
    }

    pub(crate) fn has_plugin(self) -> bool {
        (Self::Plugin..Self::Alone).contains(&self)
    }

    pub(crate) fn is_pipelined(self) -> bool {
        matches!(self, Self::DefaultPipelined | Self::PluginPipelined | Self::WarmingPipelined)
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Default => "Bevy default",
            Self::DefaultPipelined => "Bevy default, pipelined",
            Self::Tuned => "Bevy tuned",
            Self::Uncapped => "Bevy tuned, no cap",
            Self::SameBlocks => "Bevy tuned, no cap, on the same blocks",
            Self::Plugin => "The plugin",
            Self::PluginPipelined => "The plugin, pipelined",
            Self::Warming => "The plugin, compiling pipelines too",
            Self::WarmingPipelined => "The plugin, compiling pipelines too, pipelined",
            Self::Alone => "Hitchless alone",
            Self::Blocking => "A blocking load",
            Self::WholeAssets => "Clock after each asset",
        }
    }
}
