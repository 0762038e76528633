//! Reads skins and animations.

use std::collections::HashMap;
use std::sync::Arc;

use hitchless_core::{Error, LoadContext, Result};

use super::document::Document;
use super::scene::node_indices;
use super::schema::{self, Int, at};
use crate::Value;
use crate::model::{
    Animation, Channel, Interpolation, Model, PointerChannel, Property, Skin, Transform,
};

type Floats = Arc<Vec<f32>>;

/// Reads both into `model`, and counts the memory that they take.
pub(super) async fn read(ctx: &LoadContext, document: &Document, model: &mut Model) -> Result<()> {
    for (index, raw) in document.root.skins.iter().enumerate() {
        let skin = skin(ctx, document, raw).await.map_err(at("skins", index))?;
        model.cpu_bytes += size_of_val(skin.inverse_bind_matrices.as_slice()) as u64;
        model.skins.push(skin);
    }
    let mut reader = Reader { ctx, document, read: HashMap::new() };
    for (index, raw) in document.root.animations.iter().enumerate() {
        model.animations.push(reader.animation(raw).await.map_err(at("animations", index))?);
    }
    model.cpu_bytes += reader.read.values().map(|values| 4 * values.len() as u64).sum::<u64>();
    Ok(())
}

async fn skin(ctx: &LoadContext, document: &Document, raw: &schema::Skin) -> Result<Skin> {
    let root = &document.root;
    let joints = node_indices(root, &raw.joints)?;
    let inverse_bind_matrices: Vec<[[f32; 4]; 4]> = match raw.inverse_bind_matrices {
        None => vec![Transform::default().matrix(); joints.len()],
        Some(accessor) => {
            let values = document.floats(ctx, accessor, 16..=16, 0.0).await?;
            values.as_chunks().0.as_chunks().0.iter().take(joints.len()).copied().collect()
        }
    };
    if inverse_bind_matrices.len() < joints.len() {
        return Err(Error::malformed("it has fewer inverse bind matrices than joints"));
    }
    let skeleton = raw.skeleton.map(|index| index.within(&root.nodes, "nodes")).transpose()?;
    Ok(Skin {
        name: raw.name.clone().unwrap_or_default(),
        joints,
        inverse_bind_matrices,
        skeleton,
        extras: Value::from_json(&raw.extras),
    })
}

struct Reader<'a> {
    ctx: &'a LoadContext,
    document: &'a Document,
    /// By accessor and width. Channels commonly share their times.
    read: HashMap<(Int, usize), Floats>,
}

impl Reader<'_> {
    async fn values(&mut self, accessor: Int, width: usize) -> Result<Floats> {
        if let Some(known) = self.read.get(&(accessor, width)) {
            return Ok(known.clone());
        }
        let values = Arc::new(self.document.floats(self.ctx, accessor, width..=width, 0.0).await?);
        self.read.insert((accessor, width), values.clone());
        Ok(values)
    }

    async fn animation(&mut self, raw: &schema::Animation) -> Result<Animation> {
        let mut animation = Animation {
            name: raw.name.clone().unwrap_or_default(),
            channels: Vec::with_capacity(raw.channels.len()),
            pointers: Vec::new(),
            duration: 0.0,
            extras: Value::from_json(&raw.extras),
        };
        for (index, channel) in raw.channels.iter().enumerate() {
            self.add_channel(raw, channel, &mut animation).await.map_err(at("channels", index))?;
        }
        let left_out = raw.channels.len() - animation.channels.len() - animation.pointers.len();
        if left_out > 0 {
            self.ctx.warn(format_args!(
                "{left_out} of the {} channels of the animation \"{}\" are left out, as they name no \
                 property that the file has",
                raw.channels.len(),
                animation.name,
            ));
        }
        animation.find_duration();
        Ok(animation)
    }

    async fn add_channel(
        &mut self,
        of: &schema::Animation,
        raw: &schema::Channel,
        animation: &mut Animation,
    ) -> Result<()> {
        let (root, target) = (&self.document.root, &raw.target);
        let pointer = target.extensions["KHR_animation_pointer"]["pointer"].as_str();
        let pointer = pointer.filter(|_| target.path == "pointer");
        let of_node = match pointer {
            Some(pointer) => node_property(pointer),
            None => target.node.map(|node| (node, target.path.as_str())),
        };
        let Some((node, path)) = of_node else {
            let Some(pointer) = pointer else { return Ok(()) };
            let keys = raw.sampler.of(&of.samplers, "samplers")?;
            let width = keys.output.of(&root.accessors, "accessors")?.width()?;
            let (interpolation, times, values) = self.keys(keys, width, None).await?;
            let pointer = pointer.to_owned();
            animation.pointers.push(PointerChannel { pointer, interpolation, times, values });
            return Ok(());
        };
        let mesh = node.of(&root.nodes, "nodes")?.mesh.and_then(|mesh| root.meshes.get(mesh.0));
        let targets = mesh.and_then(|mesh| mesh.primitives.first()).map_or(0, |p| p.targets.len());
        let (property, width, per_key) = match path {
            "translation" => (Property::Position, 3, 3),
            "rotation" => (Property::Rotation, 4, 4),
            "scale" => (Property::Scale, 3, 3),
            "weights" if targets > 0 => (Property::Weights, 1, targets),
            _ => return Ok(()),
        };
        let keys = raw.sampler.of(&of.samplers, "samplers")?;
        let (interpolation, times, values) = self.keys(keys, width, Some(per_key)).await?;
        animation.channels.push(Channel { node: node.0, property, interpolation, times, values });
        Ok(())
    }

    /// The times and values of a sampler. Without `per_key`, any equal number for each key will do.
    async fn keys(
        &mut self,
        keys: &schema::Keys,
        width: usize,
        per_key: Option<usize>,
    ) -> Result<(Interpolation, Floats, Floats)> {
        let (interpolation, copies) = match keys.interpolation.as_deref() {
            None | Some("LINEAR") => (Interpolation::Linear, 1),
            Some("STEP") => (Interpolation::Step, 1),
            Some("CUBICSPLINE") => (Interpolation::CubicSpline, 3),
            Some(other) => {
                return Err(Error::malformed(format_args!("\"{other}\" is no interpolation")));
            }
        };
        let (times, values) =
            (self.values(keys.input, 1).await?, self.values(keys.output, width).await?);
        let fitting = values.len() / copies / times.len().max(1);
        let per_key = copies * per_key.unwrap_or(fitting.max(1));
        if times.is_empty() || times.len().checked_mul(per_key) != Some(values.len()) {
            let cause =
                format!("its {} keys of {per_key} values have {}", times.len(), values.len());
            return Err(Error::malformed(cause));
        }
        Ok((interpolation, times, values))
    }
}

/// The node and the path of a pointer that says what a plain channel could.
fn node_property(pointer: &str) -> Option<(Int, &str)> {
    let (node, path) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
    let is_plain = ["translation", "rotation", "scale", "weights"].contains(&path);
    is_plain.then_some((Int(node.parse().ok()?), path))
}
