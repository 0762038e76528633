//! Has ufbx parse a file, in one declared step and within the limits.

use std::time::Duration;

use hitchless_core::{Error, ErrorKind, LoadContext, Result};
use ufbx::{AllocatorOpts, ErrorType, LoadOpts, ProgressResult, SceneRoot, WarningType};

const NANOS_PER_BYTE: u64 = 20;

/// Into metres with Y up, and into the plain hierarchy of glTF.
#[cfg(feature = "fbx")]
pub(super) async fn fbx(
    ctx: &LoadContext,
    bytes: &[u8],
    is_from_blender: bool,
) -> Result<SceneRoot> {
    const SIGNATURE: &[u8] = b"Kaydara FBX Binary  \0\x1a";
    let is_binary = crate::has_signature(bytes, SIGNATURE);
    if is_binary && bytes.len() < SIGNATURE.len() + 5 {
        return Err(crate::cut_off("it ends in its header"));
    }
    declare(ctx, bytes.len()).await;
    let text = if is_binary { None } else { Some(crate::text::decode_file(ctx, bytes)?) };
    let bytes = text.as_ref().map_or(bytes, |text| text.as_bytes());
    if let Some(text) = text.as_deref().filter(|text| !is_whole(text)) {
        return Err(match text.contains("FBX") {
            true => crate::cut_off("it ends before its last section does"),
            false => Error::malformed("this is not an FBX, binary or text"),
        });
    }
    keep(ctx, run_fbx(ctx, bytes, is_from_blender)?).await
}

/// ufbx takes the end of a text for the end of every section that is open.
#[cfg(feature = "fbx")]
fn is_whole(text: &str) -> bool {
    let Some((_, last_sections)) = text.rsplit_once("\nConnections:") else { return false };
    let lines = last_sections.lines().filter(|line| !line.trim_start().starts_with(';'));
    let unquoted = lines.flat_map(|line| line.split('"').step_by(2));
    let depth = |byte: u8| i64::from(byte == b'{') - i64::from(byte == b'}');
    last_sections.contains('}') && unquoted.flat_map(str::bytes).map(depth).sum::<i64>() <= 0
}

#[cfg(feature = "fbx")]
fn run_fbx(ctx: &LoadContext, bytes: &[u8], is_from_blender: bool) -> Result<SceneRoot> {
    let watcher = watcher(ctx);
    let axes = ufbx::CoordinateAxes::right_handed_y_up();
    let options = LoadOpts {
        file_format: ufbx::FileFormat::Fbx,
        target_axes: axes,
        target_camera_axes: axes,
        target_light_axes: axes,
        target_unit_meters: 1.0,
        // Blender writes metres under a scale of 100, which is undone where it stands.
        space_conversion: match is_from_blender {
            true => ufbx::SpaceConversion::AdjustTransforms,
            false => ufbx::SpaceConversion::ModifyGeometry,
        },
        geometry_transform_handling: ufbx::GeometryTransformHandling::ModifyGeometry,
        inherit_mode_handling: ufbx::InheritModeHandling::Compensate,
        pivot_handling: ufbx::PivotHandling::AdjustToPivot,
        clean_skin_weights: true,
        use_blender_pbr_material: true,
        progress_cb: ufbx::ProgressCb::Ref(&watcher),
        ..LoadOpts::default()
    };
    run(ctx, bytes, options, "FBX")
}

pub(super) async fn declare(ctx: &LoadContext, bytes: usize) {
    ctx.indivisible(Duration::from_nanos(NANOS_PER_BYTE * bytes as u64)).await;
}

/// For each of ufbx's two allocators, which fail the load when the system has no memory.
pub(super) fn allocator(ctx: &LoadContext) -> AllocatorOpts {
    let memory_limit = usize::try_from(ctx.limits().decoded_bytes / 2).unwrap_or(usize::MAX).max(1);
    AllocatorOpts { memory_limit, ..AllocatorOpts::default() }
}

/// A callback by which ufbx stops when the load is cancelled.
pub(super) fn watcher(ctx: &LoadContext) -> impl Fn(&ufbx::Progress) -> ProgressResult {
    let is_cancelled = ctx.cancel_check();
    move |_| if is_cancelled() { ProgressResult::Cancel } else { ProgressResult::Continue }
}

pub(super) fn run(
    ctx: &LoadContext,
    bytes: &[u8],
    options: LoadOpts<'_>,
    format: &str,
) -> Result<SceneRoot> {
    let options = LoadOpts {
        temp_allocator: allocator(ctx),
        result_allocator: allocator(ctx),
        node_depth_limit: ctx.limits().nesting,
        generate_missing_normals: true,
        normalize_normals: true,
        normalize_tangents: true,
        ..options
    };
    let scene = ufbx::load_memory(bytes, options).map_err(|error| explain(ctx, &error, format))?;
    for warning in &scene.metadata.warnings {
        if !matches!(
            warning.type_,
            WarningType::EmptyFaceRemoved | WarningType::DuplicateConnection
        ) {
            ctx.warn(format_args!("the {format} has a flaw: {}", warning.description));
        }
    }
    Ok(scene)
}

/// Counts the scene's memory as this load's.
pub(super) async fn keep(ctx: &LoadContext, scene: SceneRoot) -> Result<SceneRoot> {
    let bytes = scene.metadata.result_memory_used as u64;
    ctx.reserve(bytes).await.map(|()| scene)
}

pub(super) fn explain(ctx: &LoadContext, error: &ufbx::Error, format: &str) -> Error {
    let too_large = |cause: std::fmt::Arguments<'_>| Error::new(ErrorKind::TooLarge, cause);
    match error.type_ {
        ErrorType::TruncatedFile | ErrorType::EmptyFile => {
            crate::cut_off("it ends inside a record")
        }
        ErrorType::Cancelled => Error::new(ErrorKind::Cancelled, "cancelled"),
        ErrorType::OutOfMemory => too_large(format_args!("no memory to parse it")),
        ErrorType::MemoryLimit => too_large(format_args!(
            "parsing it is past the limit decoded_bytes of {}",
            ctx.limits().decoded_bytes
        )),
        ErrorType::NodeDepthLimit => too_large(format_args!(
            "its nodes nest past the limit nesting of {}",
            ctx.limits().nesting
        )),
        ErrorType::Unknown => {
            Error::malformed(format_args!("bad {format}: it is damaged or cut off"))
        }
        _ => Error::malformed(format_args!("bad {format}: {}", error.description)),
    }
}
