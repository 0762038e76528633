//! Reads skins and animations.

use std::collections::HashMap;
use std::sync::Arc;

use hitchless_core::{Error, LoadContext, Result};

use super::document::Document;
use super::scene::node_indices;
use super::schema::{self, Int, at};
use crate::Value;
use crate::model::{Animation, Channel, Interpolation, Model, Property, Skin, Transform};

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
    read: HashMap<(Int, usize), Arc<Vec<f32>>>,
}

impl Reader<'_> {
    async fn values(&mut self, accessor: Int, width: usize) -> Result<Arc<Vec<f32>>> {
        if let Some(known) = self.read.get(&(accessor, width)) {
            return Ok(known.clone());
        }
        let values = Arc::new(self.document.floats(self.ctx, accessor, width..=width, 0.0).await?);
        self.read.insert((accessor, width), values.clone());
        Ok(values)
    }

    async fn animation(&mut self, raw: &schema::Animation) -> Result<Animation> {
        let mut channels = Vec::with_capacity(raw.channels.len());
        for (index, channel) in raw.channels.iter().enumerate() {
            channels.extend(self.channel(raw, channel).await.map_err(at("channels", index))?);
        }
        if channels.len() < raw.channels.len() {
            self.ctx.warn(format_args!(
                "{} of the {} channels of the animation \"{}\" are left out: only a node's position, \
                 rotation, scale and morph weights are read",
                raw.channels.len() - channels.len(),
                raw.channels.len(),
                raw.name.as_deref().unwrap_or_default(),
            ));
        }
        let duration = channels.iter().filter_map(|c| c.times.last().copied()).fold(0.0, f32::max);
        Ok(Animation {
            name: raw.name.clone().unwrap_or_default(),
            channels,
            duration,
            extras: Value::from_json(&raw.extras),
        })
    }

    /// `None` for a channel that moves something other than a node, which only extensions do.
    async fn channel(
        &mut self,
        of: &schema::Animation,
        raw: &schema::Channel,
    ) -> Result<Option<Channel>> {
        let root = &self.document.root;
        let Some(node) = raw.target.node else { return Ok(None) };
        let mesh = node.of(&root.nodes, "nodes")?.mesh.and_then(|mesh| root.meshes.get(mesh.0));
        let targets = mesh.and_then(|mesh| mesh.primitives.first()).map_or(0, |p| p.targets.len());
        let (property, width, per_key) = match raw.target.path.as_str() {
            "translation" => (Property::Position, 3, 3),
            "rotation" => (Property::Rotation, 4, 4),
            "scale" => (Property::Scale, 3, 3),
            "weights" if targets > 0 => (Property::Weights, 1, targets),
            _ => return Ok(None),
        };
        let keys = raw.sampler.of(&of.samplers, "samplers")?;
        let (interpolation, per_key) = match keys.interpolation.as_deref() {
            None | Some("LINEAR") => (Interpolation::Linear, per_key),
            Some("STEP") => (Interpolation::Step, per_key),
            Some("CUBICSPLINE") => (Interpolation::CubicSpline, 3 * per_key),
            Some(other) => {
                return Err(Error::malformed(format_args!("\"{other}\" is no interpolation")));
            }
        };
        let (times, values) =
            (self.values(keys.input, 1).await?, self.values(keys.output, width).await?);
        if times.is_empty() || times.len().checked_mul(per_key) != Some(values.len()) {
            let cause =
                format!("its {} keys of {per_key} values have {}", times.len(), values.len());
            return Err(Error::malformed(cause));
        }
        Ok(Some(Channel { node: node.0, property, interpolation, times, values }))
    }
}
