//! Parses an OBJ together with its material libraries.

use hitchless_core::{Error, ErrorKind, LoadContext, Result};
use ufbx::{BlobOpt, LoadOpts, SceneRoot};

use super::mtl::Libraries;
use super::{Origin, parse};
use crate::text;

const MOST_LIBRARIES: usize = 64;

pub(super) async fn parse(ctx: &LoadContext) -> Result<(SceneRoot, Origin)> {
    let bytes = ctx.read().await?;
    parse::declare(ctx, bytes.len() / 16).await;
    let source = text::decode_file(ctx, &bytes)?;
    let mut materials = Libraries::default();
    for name in library_names(&source)? {
        let path = find_library(ctx, &name);
        match ctx.read_file(&path).await {
            Ok(library) => {
                parse::declare(ctx, library.len()).await;
                materials.add(ctx, &path, &text::decode_file(ctx, &library)?);
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ctx.warn(format_args!(
                    "the materials are plain, as their library is missing: {error}"
                ));
            }
            Err(error) => return Err(error),
        }
    }

    parse::declare(ctx, bytes.len() + materials.text.len()).await;
    let scene = run(ctx, &source, &materials.text)?;
    if scene.meshes.is_empty() {
        return Err(Error::malformed(
            "the OBJ has no faces, lines or points, so it may be cut off",
        ));
    }
    if scene.meshes.iter().any(|mesh| mesh.vertex_position.indices.contains(&u32::MAX)) {
        return Err(Error::malformed("bad OBJ: a face names a vertex that is not there"));
    }
    let origin = Origin { pictures: materials.pictures(), ..Origin::new(source.as_bytes()) };
    Ok((parse::keep(ctx, scene).await?, origin))
}

fn run(ctx: &LoadContext, source: &str, materials: &str) -> Result<SceneRoot> {
    let watcher = parse::watcher(ctx);
    let options = LoadOpts {
        file_format: ufbx::FileFormat::Obj,
        // Some faces, and all lines, may lack the normals or texture coordinates that others have.
        index_error_handling: ufbx::IndexErrorHandling::NoIndex,
        obj_mtl_data: BlobOpt::Ref(materials.as_bytes()),
        progress_cb: ufbx::ProgressCb::Ref(&watcher),
        ..LoadOpts::default()
    };
    parse::run(ctx, source.as_bytes(), options, "OBJ").map_err(|error| {
        let likeliest = "a face may name a normal or a texture coordinate that is not there";
        match error.kind() {
            ErrorKind::Malformed => {
                Error::malformed(format_args!("{}; {likeliest}", error.cause()))
            }
            _ => error,
        }
    })
}

/// A line may name several libraries, and writers put spaces into a name, so only `.mtl` ends one.
fn library_names(source: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for at in memchr::memmem::find_iter(source.as_bytes(), b"mtllib") {
        if !matches!(source[..at].trim_end_matches([' ', '\t']).chars().last(), None | Some('\n')) {
            continue;
        }
        let line = source[at + "mtllib".len()..].lines().next().unwrap_or_default();
        for name in line.split_inclusive(".mtl ").map(|name| name.trim().trim_matches('"')) {
            if !name.is_empty() && !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
            if names.len() > MOST_LIBRARIES {
                let cause = format!("it names more than the limit of {MOST_LIBRARIES} libraries");
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
        }
    }
    Ok(names)
}

fn find_library(ctx: &LoadContext, name: &str) -> String {
    super::textures::likely_paths(ctx, &ctx.path().sibling(""), name).swap_remove(0)
}
