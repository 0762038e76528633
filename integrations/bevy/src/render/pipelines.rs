//! Finds out which kinds of views are drawn, and which pipelines are still being compiled.

use std::collections::HashMap;

use bevy::pbr::{LightKeyCache, ViewKeyCache};
use bevy::prelude::*;
use bevy::render::render_resource::{CachedPipelineState, CachedRenderPipelineId, PipelineCache};
use bevy::render::view::ExtractedView;

/// Bevy tries a pipeline again for as long as one of its shaders is missing. After so many tries, nobody
/// waits for it.
const MOST_TRIES: u32 = 30;

#[derive(Resource, Default)]
pub(super) struct Seen {
    /// The kinds of views so far: whether each is a shadow's, and its key. Its index is its bit.
    views: Vec<(bool, u64)>,
    /// By pipeline.
    failed_tries: HashMap<usize, u32>,
}

/// A new device has new pipelines, under the old ids.
pub(super) fn start_again(mut seen: ResMut<Seen>) {
    seen.failed_tries.clear();
}

/// Gives [`Report::views`](super::Report::views) and [`Report::compiling`](super::Report::compiling).
pub(super) fn survey(
    mut seen: ResMut<Seen>,
    views: Query<(&ExtractedView, Has<Camera3d>)>,
    (of_cameras, of_lights): (Option<Res<ViewKeyCache>>, Option<Res<LightKeyCache>>),
    cache: Res<PipelineCache>,
) -> (u64, Vec<usize>) {
    let mut bits = 0;
    for (view, is_3d) in &views {
        let id = &view.retained_view_entity;
        let of_light = of_lights.as_ref().and_then(|keys| Some((true, keys.get(id)?.bits())));
        let of_camera = || Some((false, of_cameras.as_ref().filter(|_| is_3d)?.get(id)?.bits()));
        let Some(kind) = of_light.or_else(of_camera) else { continue };
        let index = seen.views.iter().position(|known| *known == kind).unwrap_or_else(|| {
            seen.views.push(kind);
            seen.views.len() - 1
        });
        bits |= 1 << index.min(63);
    }
    let is_hopeful = |&id: &usize| {
        let state = cache.get_render_pipeline_state(CachedRenderPipelineId::new(id));
        if matches!(state, CachedPipelineState::Err(_)) {
            *seen.failed_tries.entry(id).or_default() += 1;
        }
        seen.failed_tries.get(&id).is_none_or(|&tries| tries < MOST_TRIES)
    };
    (bits, cache.waiting_pipelines().filter(is_hopeful).collect())
}
