//! What cooking one file gives. It is kept in the build's notes, so that a later cook can skip the work.

use std::collections::BTreeMap;

use hitchless::pack_format::{Family, Hash};
use hitchless_formats::cooked::picture::Meaning;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// The files that it was made from, and those that were looked for.
    pub(crate) inputs: BTreeMap<String, Input>,
    pub(crate) forms: Vec<Form>,
    /// The labels of the forms that are loaded with the first.
    pub(crate) own_needs: Vec<String>,
    pub(crate) names: Vec<Name>,
    /// Each with the asset that it is about.
    pub(crate) warnings: Vec<(String, String)>,
}

/// What was seen of a file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Input {
    Missing,
    Present,
    Read(#[serde(with = "hash")] Hash),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Form {
    pub(crate) label: String,
    #[serde(with = "FamilyName")]
    pub(crate) family: Family,
    pub(crate) chunks: Vec<ChunkId>,
    /// For a picture in blocks: its name, and its PSNR in hundredths of a decibel.
    pub(crate) quality: Option<(String, u32)>,
}

/// The hash of a chunk as it is stored, and its size when it is unpacked.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ChunkId(#[serde(with = "hash")] pub(crate) Hash, pub(crate) u32);

/// A file that another names.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) path: String,
    pub(crate) role: Role,
    /// The line and the column.
    pub(crate) position: Option<(u32, u32)>,
}

/// What a file is named as.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Model,
    Material,
    Prefab,
    /// With its settings, in their cooked form.
    Terrain(Vec<u8>),
    Picture(Use),
    /// Whatever its extension says, for a use that is not known.
    Preload,
    /// A scene that is loaded later, by its path or by its name in the project.
    LinkedScene,
    /// A text in a component, which may be the path of a file.
    Mention,
    /// It was given to the cooker.
    Given,
    /// It lies in a folder that was given to the cooker.
    InFolder,
}

/// One use of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Use {
    #[serde(with = "MeaningName")]
    pub(crate) meaning: Meaning,
    pub(crate) is_normal_map: bool,
    /// Whether its texels are shown as sharp squares.
    pub(crate) is_pixel_art: bool,
    /// For a cut-out, the least alpha that is drawn.
    pub(crate) cutoff: Option<u8>,
}

impl Use {
    pub(crate) fn plain(meaning: Meaning) -> Self {
        Self { meaning, is_normal_map: false, is_pixel_art: false, cutoff: None }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Family")]
enum FamilyName {
    Any,
    Bc,
    Astc,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Meaning")]
enum MeaningName {
    Color,
    Coverage,
    Data,
}

mod hash {
    use hitchless::pack_format::Hash;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(hash: &Hash, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(hash)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Hash, D::Error> {
        Hash::parse(<&str>::deserialize(input)?).ok_or_else(|| D::Error::custom("no hash"))
    }
}
