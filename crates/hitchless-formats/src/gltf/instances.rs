//! Reads the places of a node's GPU instances.

use std::collections::BTreeMap;

use hitchless_core::{Error, LoadContext, Result};

use super::document::Document;
use super::schema::{Int, at, from_json};
use crate::model::{Model, Transform};

const INSTANCING: &str = "EXT_mesh_gpu_instancing";

pub(super) async fn read(ctx: &LoadContext, document: &Document, model: &mut Model) -> Result<()> {
    for (index, (raw, node)) in document.root.nodes.iter().zip(&mut model.nodes).enumerate() {
        if let Some(json) = raw.extensions[INSTANCING].get("attributes") {
            let instances = Box::pin(transforms(ctx, document, from_json(json, INSTANCING)?)).await;
            node.instances = instances.map_err(at("nodes", index))?;
            model.cpu_bytes += size_of_val(&*node.instances) as u64;
        }
    }
    Ok(())
}

async fn transforms(
    ctx: &LoadContext,
    document: &Document,
    named: BTreeMap<String, Int>,
) -> Result<Vec<Transform>> {
    let mut all = Vec::new();
    for (name, width) in [("TRANSLATION", 3), ("ROTATION", 4), ("SCALE", 3)] {
        let Some(&accessor) = named.get(name) else { continue };
        let values = document.floats(ctx, accessor, width..=width, 0.0).await?;
        let count = values.len() / width;
        if all.is_empty() {
            ctx.reserve(count as u64 * size_of::<Transform>() as u64).await?;
            all.resize(count, Transform::default());
        } else if all.len() != count {
            return Err(Error::malformed(format_args!(
                "{name} has {count} of {} instances",
                all.len()
            )));
        }
        for (transform, value) in all.iter_mut().zip(values.chunks(width)) {
            match name {
                "TRANSLATION" => transform.position.copy_from_slice(value),
                "ROTATION" => transform.rotation.copy_from_slice(value),
                _ => transform.scale.copy_from_slice(value),
            }
        }
    }
    Ok(all)
}
