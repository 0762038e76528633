//! Reads a node's GPU instances.

use std::collections::BTreeMap;

use hitchless_core::{Attribute, Error, LoadContext, Result};

use super::document::Document;
use super::schema::{Int, at, from_json};
use crate::model::{Model, Node, Transform};

const INSTANCING: &str = "EXT_mesh_gpu_instancing";
/// Instances between checkpoints.
const STRETCH: usize = 8192;

pub(super) async fn read(ctx: &LoadContext, document: &Document, model: &mut Model) -> Result<()> {
    for (index, (raw, node)) in document.root.nodes.iter().zip(&mut model.nodes).enumerate() {
        if let Some(json) = raw.extensions[INSTANCING].get("attributes") {
            let named = from_json(json, INSTANCING)?;
            Box::pin(add_instances(ctx, document, named, node))
                .await
                .map_err(at("nodes", index))?;
            let own = node.instance_attributes.iter().map(|(_, values)| size_of_val(&**values));
            model.cpu_bytes += (size_of_val(&*node.instances) + own.sum::<usize>()) as u64;
        }
    }
    Ok(())
}

async fn add_instances(
    ctx: &LoadContext,
    document: &Document,
    named: BTreeMap<String, Int>,
    node: &mut Node,
) -> Result<()> {
    for (name, accessor) in named {
        let (width, own) = match (name.as_str(), document.attribute(&name, accessor)) {
            ("TRANSLATION" | "SCALE", _) => (3, None),
            ("ROTATION", _) => (4, None),
            (_, Some(own @ Attribute::Custom(..))) => (own.components(), Some(own)),
            _ => {
                ctx.warn(format_args!("the instance attribute {name} is unknown and left out"));
                continue;
            }
        };
        let count = accessor.of(&document.root.accessors, "accessors")?.count.0;
        let all = &mut node.instances;
        if all.is_empty() {
            ctx.limits().check_elements("instances", count as u64)?;
            *all = ctx.vec_with_capacity(count as u64).await?;
            while all.len() < count {
                all.resize(count.min(all.len() + STRETCH), Transform::default());
                ctx.checkpoint().await;
            }
        } else if all.len() != count {
            let cause = format!("{name} has {count} of {} instances", all.len());
            return Err(Error::malformed(cause));
        }
        let values = document.floats(ctx, accessor, width..=width, 0.0).await?;
        if let Some(own) = own {
            node.instance_attributes.push((own, values));
            continue;
        }
        for (transform, value) in all.iter_mut().zip(values.chunks(width)) {
            match name.as_str() {
                "TRANSLATION" => transform.position.copy_from_slice(value),
                "ROTATION" => transform.rotation.copy_from_slice(value),
                _ => transform.scale.copy_from_slice(value),
            }
        }
    }
    Ok(())
}
