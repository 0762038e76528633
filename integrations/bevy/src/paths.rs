//! Bevy's way to name an asset, `source://folder/file.glb#Label`, in the library's terms.

use hitchless::scene::SceneRef;
use hitchless::{Error, ErrorKind, Result};

/// The library has one root. A named source is the folder in it whose name is this and the source's.
pub(crate) const SOURCE_MARK: char = '@';

/// A part of a model. One that is given as text is found by its name, or else by its index.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Label {
    Scene(String),
    Animation(String),
    Material(String),
    Primitive { mesh: String, primitive: usize },
    BindPoses(usize),
}

pub(crate) fn is_model(file: &str) -> bool {
    let ending = file.rsplit_once('.').unwrap_or_default().1;
    hitchless::model::EXTENSIONS.iter().any(|it| ending.eq_ignore_ascii_case(it))
}

/// The library's path of a file, and the label that follows it. Only a model has labels, so any other
/// file may have a `#` in its name.
pub(crate) fn split(path: &str) -> (String, Option<&str>) {
    let mark = path.match_indices('#').map(|(at, _)| at).find(|&at| is_model(&path[..at]));
    let (file, label) = mark.map_or((path, None), |at| (&path[..at], Some(&path[at + 1..])));
    (in_source(file), label)
}

/// The library's path of a file that may be in a named source.
pub(crate) fn in_source(file: &str) -> String {
    match file.split_once("://") {
        Some((source, rest)) => format!("{SOURCE_MARK}{source}/{rest}"),
        None => file.to_owned(),
    }
}

impl Label {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::read(text).ok_or_else(|| {
            let cause = format!(
                "the label \"{text}\" is not one that Hitchless has. It has Scene0, Animation0, Material0, \
                 Mesh0/Primitive0 and Skin0/InverseBindMatrices, and names as in Animation/Run"
            );
            Error::new(ErrorKind::Unsupported, cause)
        })
    }

    fn read(text: &str) -> Option<Self> {
        let which = |rest: &str| match rest.strip_prefix('/') {
            Some(name) => Some(name.to_owned()),
            None => rest.parse::<usize>().is_ok().then(|| rest.to_owned()),
        };
        Some(if let Some(rest) = text.strip_prefix("Scene") {
            Self::Scene(which(rest)?)
        } else if let Some(rest) = text.strip_prefix("Animation") {
            Self::Animation(which(rest)?)
        } else if let Some(rest) = text.strip_prefix("Material") {
            Self::Material(which(rest.strip_suffix("/std").unwrap_or(rest))?)
        } else if let Some(rest) = text.strip_prefix("Mesh") {
            let (mesh, primitive) = rest.rsplit_once("/Primitive")?;
            Self::Primitive { mesh: which(mesh)?, primitive: primitive.parse().ok()? }
        } else {
            let skin = text.strip_prefix("Skin")?.strip_suffix("/InverseBindMatrices")?;
            Self::BindPoses(skin.parse().ok()?)
        })
    }
}

/// A label that is no scene's is taken for a scene's name, so that the load fails and says so.
pub(crate) fn scene(scene: SceneRef) -> SceneRef {
    let Some((file, label)) = scene.as_text().map(split) else { return scene };
    match (label, label.and_then(Label::read)) {
        (_, Some(Label::Scene(which))) => SceneRef::of_model(&file, &which),
        (Some(other), _) => SceneRef::of_model(&file, other),
        (None, _) => file.as_str().into(),
    }
}
