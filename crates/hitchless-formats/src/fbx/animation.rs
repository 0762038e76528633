//! Bakes each take into linear keys. FBX has Euler angles, layers and pivots, which glTF's keys lack.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{LoadContext, Result};
use ufbx::{BakedAnimRoot, SceneRoot};

use super::mesh::blend_channels;
use super::nodes::{Numbering, extras};
use super::{parse, quat, vec3};
use crate::model::{Animation, Channel, Interpolation, Model, PointerChannel, Property};

const NANOS_PER_KEY: u64 = 1500;
/// The most samples between two keys: two minutes at 30 a second. Past that they are further apart.
const MOST_SAMPLES: usize = 4096;
/// The keys of a blend channel.
const WEIGHT: &str = "DeformPercent";

/// The part of a take's keys that is played.
#[derive(Clone, Copy)]
struct Played {
    start: f64,
    duration: f32,
}

/// Keys in the order of their times.
struct Keys<const N: usize>(Vec<(f32, [f32; N])>);

impl<const N: usize> Keys<N> {
    /// Keeps the part that is played, from time 0 on, with no two keys at one time.
    fn within(keys: impl Iterator<Item = (f64, [f32; N])>, played: Played) -> Self {
        let all = Self(keys.map(|(time, value)| ((time - played.start) as f32, value)).collect());
        let end = played.duration;
        let inside = all.0.iter().copied().filter(|(time, _)| (0.0..=end).contains(time));
        let first = all.0.first().filter(|key| key.0 < 0.0).map(|_| (0.0, all.at(0.0)));
        let last = all.0.last().filter(|key| key.0 > end).map(|_| (end, all.at(end)));
        let mut kept: Vec<_> = first.into_iter().chain(inside).chain(last).collect();
        kept.dedup_by(|later, earlier| later.0 <= earlier.0);
        Self(kept)
    }

    fn at(&self, time: f32) -> [f32; N] {
        let next = self.0.partition_point(|key| key.0 <= time);
        match (next.checked_sub(1).map(|index| self.0[index]), self.0.get(next)) {
            (Some((from, a)), Some(&(to, b))) => std::array::from_fn(|part| {
                a[part] + (b[part] - a[part]) * (time - from) / (to - from)
            }),
            (Some((_, only)), None) | (None, Some(&(_, only))) => only,
            (None, None) => [0.0; N],
        }
    }

    fn times(&self) -> Arc<Vec<f32>> {
        Arc::new(self.0.iter().map(|key| key.0).collect())
    }

    fn values(&self) -> Arc<Vec<f32>> {
        Arc::new(self.0.iter().flat_map(|key| key.1).collect())
    }

    fn channel(&self, node: usize, property: Property) -> Option<Channel> {
        let (times, values) = (self.times(), self.values());
        let interpolation = Interpolation::Linear;
        (!times.is_empty()).then_some(Channel { node, property, interpolation, times, values })
    }
}

pub(super) async fn read(
    ctx: &LoadContext,
    scene: &SceneRoot,
    numbering: Numbering,
    model: &mut Model,
) -> Result<()> {
    let takes = scene.anim_stacks.len();
    let has_targets = |mesh: usize| !model.meshes[mesh].weights.is_empty();
    let morphed: Vec<usize> = (0..model.nodes.len())
        .filter(|&node| model.nodes[node].mesh.is_some_and(has_targets))
        .collect();
    for index in 0..takes {
        let keys = count_keys(&scene.anim_stacks[index], sample_rate(scene));
        ctx.indivisible(Duration::from_nanos(NANOS_PER_KEY * keys)).await;
        let baked = bake(ctx, scene, index)?;
        let (duration, nodes) = (baked.playback_duration as f32, baked.nodes.len());
        let mut take = Take {
            ctx,
            numbering,
            played: Played {
                // ufbx has moved a later start to 0.
                start: baked.playback_time_begin.min(0.0),
                duration: if duration > 0.0 { duration } else { f32::INFINITY },
            },
            animation: Animation {
                name: scene.anim_stacks[index].element.name.to_string(),
                channels: Vec::new(),
                pointers: Vec::new(),
                duration: 0.0,
                extras: extras(&scene.anim_stacks[index].element),
            },
        };
        let bytes = baked.metadata.result_memory_used as u64;
        ctx.reserve(bytes).await?;
        for node in 0..nodes {
            take.add_transforms(&baked.nodes[node]);
            ctx.checkpoint().await;
        }
        let weights = take.add_properties(scene, &baked);
        for &node in morphed.iter().filter(|_| !weights.is_empty()) {
            take.add_weights(scene, node, &weights).await?;
        }
        if !(take.animation.channels.is_empty() && take.animation.pointers.is_empty()) {
            take.animation.find_duration();
            let channels = take.animation.channels.iter();
            model.cpu_bytes +=
                channels.map(|it| 4 * (it.times.len() + it.values.len()) as u64).sum::<u64>();
            model.animations.push(take.animation);
        }
    }
    Ok(())
}

fn sample_rate(scene: &SceneRoot) -> f64 {
    scene.settings.frames_per_second.clamp(24.0, 120.0)
}

/// About how many keys baking makes.
fn count_keys(take: &ufbx::AnimStack, rate: f64) -> u64 {
    let values = take.layers.iter().flat_map(|layer| &layer.anim_values);
    let curves = values.flat_map(|value| value.curves.iter().flatten());
    let keys = |curve: &ufbx::AnimCurve| {
        let (stored, sampled) = (curve.keyframes.len(), (curve.max_time - curve.min_time) * rate);
        (sampled as usize).clamp(stored, stored.saturating_mul(MOST_SAMPLES)) as u64
    };
    curves.map(|curve| keys(curve)).sum()
}

fn bake(ctx: &LoadContext, scene: &SceneRoot, take: usize) -> Result<BakedAnimRoot> {
    let options = ufbx::BakeOpts {
        temp_allocator: parse::allocator(ctx),
        result_allocator: parse::allocator(ctx),
        trim_start_time: true,
        resample_rate: sample_rate(scene),
        max_keyframe_segments: MOST_SAMPLES,
        key_reduction_enabled: true,
        key_reduction_rotation: true,
        ..Default::default()
    };
    ufbx::bake_anim(scene, &scene.anim_stacks[take].anim, options)
        .map_err(|error| parse::explain(ctx, &error, "FBX animation"))
}

/// An animation that is being read.
struct Take<'a> {
    ctx: &'a LoadContext,
    numbering: Numbering,
    played: Played,
    animation: Animation,
}

impl Take<'_> {
    fn add_transforms(&mut self, baked: &ufbx::BakedNode) {
        let Some(node) = self.numbering.of(baked.typed_id) else { return };
        let vectors = |keys: &[ufbx::BakedVec3]| {
            Keys::within(keys.iter().map(|key| (key.time, vec3(key.value))), self.played)
        };
        let mut turns = Keys::within(
            baked.rotation_keys.iter().map(|key| (key.time, quat(key.value))),
            self.played,
        );
        for (_, turn) in &mut turns.0 {
            *turn = glam::Vec4::from(*turn).normalize_or(glam::Vec4::W).into();
        }
        let channels = [
            vectors(&baked.translation_keys).channel(node, Property::Position),
            turns.channel(node, Property::Rotation),
            vectors(&baked.scale_keys).channel(node, Property::Scale),
        ];
        self.animation.channels.extend(channels.into_iter().flatten());
    }

    /// Adds the nodes' visibility, and returns the keys of each blend channel by its element's id.
    fn add_properties(
        &mut self,
        scene: &SceneRoot,
        baked: &BakedAnimRoot,
    ) -> HashMap<u32, Keys<1>> {
        let mut weights = HashMap::new();
        for baked in &baked.elements {
            let element = &scene.elements[baked.element_id as usize];
            let node = self
                .numbering
                .of(element.typed_id)
                .filter(|_| element.type_ == ufbx::ElementType::Node);
            for property in &baked.props {
                let keys = |value: fn(f64) -> f32| {
                    Keys::within(
                        property.keys.iter().map(|key| (key.time, [value(key.value.x)])),
                        self.played,
                    )
                };
                match (&*property.name, node) {
                    (WEIGHT, _) => {
                        _ = weights.insert(baked.element_id, keys(|percent| percent as f32 / 100.0))
                    }
                    ("Visibility", Some(node)) => {
                        let keys = keys(|value| f32::from(value != 0.0));
                        let is_visible = f32::from(scene.nodes[element.typed_id as usize].visible);
                        if keys.0.iter().any(|key| key.1 != [is_visible]) {
                            self.animation.pointers.push(PointerChannel {
                                pointer: format!(
                                    "/nodes/{node}/extensions/KHR_node_visibility/visible"
                                ),
                                interpolation: Interpolation::Step,
                                times: keys.times(),
                                values: keys.values(),
                            });
                        }
                    }
                    _ if property.constant_value => {}
                    (name, _) => self.ctx.warn(format_args!(
                        "in the animation \"{}\", the keys of the property {name} are left out",
                        self.animation.name
                    )),
                }
            }
        }
        weights
    }

    /// Adds one channel for all the morph targets of a node, with a key wherever one of them has one.
    async fn add_weights(
        &mut self,
        scene: &SceneRoot,
        node: usize,
        keys: &HashMap<u32, Keys<1>>,
    ) -> Result<()> {
        let mesh = scene.nodes[self.numbering.first + node].mesh.as_deref();
        let blends: Vec<Blend<'_>> =
            mesh.into_iter().flat_map(blend_channels).map(|it| Blend::new(it, keys)).collect();
        let mut times: Vec<f32> = blends.iter().flat_map(Blend::times).collect();
        times.sort_by(f32::total_cmp);
        times.dedup();
        let targets: usize = blends.iter().map(|blend| blend.shapes.len()).sum();
        let mut values = self.ctx.vec_with_capacity(times.len() as u64 * targets as u64).await?;
        for &time in &times {
            blends.iter().for_each(|blend| blend.add_weights_at(time, &mut values));
            self.ctx.checkpoint().await;
        }
        if !values.is_empty() {
            let (times, values) = (Arc::new(times), Arc::new(values));
            let (property, interpolation) = (Property::Weights, Interpolation::Linear);
            self.animation.channels.push(Channel { node, property, interpolation, times, values });
        }
        Ok(())
    }
}

/// A blend channel, which goes through its shapes one after another as its weight grows.
struct Blend<'a> {
    keys: Option<&'a Keys<1>>,
    at_rest: f32,
    /// The channel's weight at which each shape shows in full.
    shapes: Vec<f32>,
}

impl<'a> Blend<'a> {
    fn new(channel: &ufbx::BlendChannel, keys: &'a HashMap<u32, Keys<1>>) -> Self {
        let shapes = channel.keyframes.iter().map(|key| key.target_weight as f32).collect();
        Self { keys: keys.get(&channel.element.element_id), at_rest: channel.weight as f32, shapes }
    }

    /// Those of its keys, and those at which it passes from one pair of shapes to the next.
    fn times(&self) -> Vec<f32> {
        let keys = self.keys.map_or(&[][..], |keys| &keys.0);
        let mut times: Vec<f32> = keys.iter().map(|key| key.0).collect();
        for (&(from, [a]), &(to, [b])) in keys.iter().zip(keys.iter().skip(1)) {
            let shares = self.shapes.iter().chain(&[0.0]).map(|shape| (shape - a) / (b - a));
            let shares =
                shares.filter(|&share| self.shapes.len() > 1 && share > 0.0 && share < 1.0);
            times.extend(shares.map(|share| from + share * (to - from)));
        }
        times
    }

    fn add_weights_at(&self, time: f32, values: &mut Vec<f32>) {
        let weight = self.keys.map_or(self.at_rest, |keys| keys.at(time)[0]);
        let first = values.len();
        values.resize(first + self.shapes.len(), 0.0);
        // The mesh itself stands at 0. Past the outermost shape the last stretch goes on.
        let mut stops: Vec<(f32, Option<usize>)> =
            self.shapes.iter().copied().zip((first..).map(Some)).collect();
        stops.insert(stops.partition_point(|stop| stop.0 < 0.0), (0.0, None));
        let next = stops.partition_point(|stop| stop.0 < weight).max(1).min(stops.len() - 1);
        let (from, to) = (stops[next.saturating_sub(1)], stops[next]);
        let share = if to.0 > from.0 { (weight - from.0) / (to.0 - from.0) } else { 0.0 };
        for (target, value) in [(from.1, 1.0 - share), (to.1, share)] {
            if let Some(target) = target {
                values[target] = value;
            }
        }
    }
}
