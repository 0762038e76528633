//! Opens a .gltf or .glb file, and refuses one that needs more than this loader has.

use std::time::Duration;

use hitchless_core::{Bytes, Error, ErrorKind, LoadContext, Result};

use super::schema::{About, Head, Root};
use crate::{cut_off, text};

/// Besides these, a file may require any `KHR_materials_` extension: those are kept as data.
const UNDERSTOOD: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "KHR_animation_pointer",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
    #[cfg(feature = "draco")]
    "KHR_draco_mesh_compression",
    #[cfg(feature = "meshopt")]
    "EXT_meshopt_compression",
    #[cfg(feature = "meshopt")]
    "KHR_meshopt_compression",
];
/// The extensions that give a texture another picture, best first.
pub(super) const PICTURE_EXTENSIONS: &[&str] = &[
    #[cfg(feature = "basis")]
    "KHR_texture_basisu",
    #[cfg(feature = "dds")]
    "MSFT_texture_dds",
    #[cfg(feature = "webp")]
    "EXT_texture_webp",
];
const NANOS_PER_JSON_BYTE: u64 = 5;

/// The parsed JSON with its size, and a GLB's binary chunk.
pub(super) async fn open(ctx: &LoadContext) -> Result<(Root, u64, Option<Bytes>)> {
    let file = ctx.read().await?;
    let is_glb = !file.is_empty() && file.starts_with(&b"glTF"[..file.len().min(4)]);
    let (json, binary) = if is_glb { split_glb(&file)? } else { (file, None) };
    let len = json.len() as u64;
    ctx.indivisible(Duration::from_nanos(NANOS_PER_JSON_BYTE * len)).await;
    let root = parse(text::decode_file(ctx, &json)?.trim_end_matches('\0'))?;
    check_version(&root.asset)?;
    let known = |name: &&String| {
        UNDERSTOOD.iter().chain(PICTURE_EXTENSIONS).any(|known| known == name)
            || name.starts_with("KHR_materials_")
    };
    if let Some(name) = root.extensions_required.iter().find(|name| !known(name)) {
        let cause = format!("it requires the extension {name}, which this build cannot read");
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    for name in root.extensions_used.iter().filter(|name| !known(name) && !is_harmless(name)) {
        ctx.warn(format_args!("the extension {name} is not applied"));
    }
    Ok((root, len, binary))
}

/// Whether an optional extension is only a note, or only another form of what the file has anyway.
fn is_harmless(extension: &str) -> bool {
    let pictures =
        ["_texture_astc", "_texture_avif", "_texture_basisu", "_texture_dds", "_texture_webp"];
    ["KHR_xmp", "_compression"].iter().chain(&pictures).any(|part| extension.contains(part))
}

fn split_glb(file: &Bytes) -> Result<(Bytes, Option<Bytes>)> {
    let word = |at: usize| {
        let bytes = file.get(at..).and_then(<[u8]>::first_chunk);
        bytes.map(|&b| u32::from_le_bytes(b) as usize).ok_or_else(|| cut_off("it ends in a header"))
    };
    let (version, len) = (word(4)?, word(8)?);
    if version != 2 {
        let cause = format!("this is a GLB of version {version}; only version 2 is read");
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    if len > file.len() {
        return Err(cut_off(format_args!("it has {} of its {len} bytes", file.len())));
    }
    let chunk = |at: usize, kind: &[u8; 4]| {
        let (size, found) = (word(at)?, word(at + 4)?);
        let data = file.slice(at + 8..(at + 8).saturating_add(size));
        let data = data.ok_or_else(|| cut_off("a chunk is longer than the rest of the file"))?;
        Ok::<_, Error>((found == u32::from_le_bytes(*kind) as usize).then_some(data))
    };
    let json =
        chunk(12, b"JSON")?.ok_or_else(|| Error::malformed("the GLB's first chunk is not JSON"))?;
    let next = 20 + json.len();
    let binary = if next + 8 <= len { chunk(next, b"BIN\0")? } else { None };
    Ok((json, binary))
}

fn parse(json: &str) -> Result<Root> {
    if !json.trim_start().starts_with('{') {
        return Err(Error::malformed("this is neither a GLB nor the JSON of a glTF"));
    }
    serde_json::from_str(json).or_else(|error| {
        if error.is_eof() {
            return Err(cut_off(format_args!("the JSON ends early, at line {}", error.line())));
        }
        // glTF 1.0 has another shape altogether, and its version explains that best.
        if let Ok(Head { asset: about @ About { version: Some(_), .. } }) =
            serde_json::from_str(json)
        {
            check_version(&about)?;
        }
        Err(Error::malformed(format_args!("bad glTF: {error}")))
    })
}

fn check_version(about: &About) -> Result<()> {
    let Some(version) = &about.version else {
        return Err(Error::malformed("this is no glTF: it has no asset.version"));
    };
    let needed = match &about.min_version {
        _ if version.split('.').next() != Some("2") => version,
        Some(least) if least != "2.0" => least,
        _ => return Ok(()),
    };
    Err(Error::new(
        ErrorKind::Unsupported,
        format_args!("it needs glTF {needed}; only 2.0 is read"),
    ))
}
