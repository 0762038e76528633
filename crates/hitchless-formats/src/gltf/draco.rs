//! Primitives that are compressed with Draco, in one declared step.

use std::time::Duration;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use hitchless_core::{Error, ErrorKind, LoadContext, Result};

use super::accessor::Elements;
use super::document::Document;
use super::mesh::{DRACO, Unpacked};
use super::schema::{self, Draco, from_json};

const NANOS_PER_VERTEX: u64 = 600;

impl Document {
    /// `None` if the primitive is not compressed.
    pub(super) async fn unpack_draco(
        &self,
        ctx: &LoadContext,
        raw: &schema::Primitive,
    ) -> Result<Option<Unpacked>> {
        let Some(draco): Option<Draco> = from_json(&raw.extensions[DRACO], DRACO)? else {
            return Ok(None);
        };
        let (bytes, _) = self.view(ctx, draco.buffer_view).await?;
        let limits = ctx.limits();
        let expected = (self.vertex_count(raw) as u64).min(limits.elements);
        ctx.indivisible(Duration::from_nanos(NANOS_PER_VERTEX * expected)).await;
        let most = DecodeLimits::default()
            .with_max_points(limits.elements)
            .with_max_faces(limits.elements / 3)
            .with_max_decoded_bytes(limits.decoded_bytes);
        let mut mesh = Mesh::new();
        MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(&bytes).with_limits(most), &mut mesh)
            .map_err(|error| {
                if error.kind() == draco_core::ErrorKind::LimitExceeded {
                    let cause = format!("it is past the limit elements or decoded_bytes: {error}");
                    return Error::new(ErrorKind::TooLarge, cause);
                }
                Error::malformed(format_args!("bad Draco data: {error}"))
            })?;

        let indices = mesh.faces().iter().flatten().map(|point| point.0).collect();
        let mut unpacked = Unpacked { vertices: mesh.num_points(), indices, ..Unpacked::default() };
        for (name, id) in draco.attributes {
            let Some(&accessor) = raw.attributes.get(&name) else { continue };
            let accessor = accessor.of(&self.root.accessors, "accessors")?;
            let width = accessor.width()?;
            let attribute = mesh
                .attribute_by_unique_id(id.0 as u32)
                .filter(|attribute| usize::from(attribute.num_components()) == width)
                .ok_or_else(|| {
                    Error::malformed(format_args!("the Draco data has no fitting {name}"))
                })?;
            ctx.reserve(8 * unpacked.vertices as u64 * width as u64).await?;
            let most = match attribute.data_type() {
                _ if !accessor.normalized => None,
                DataType::Int8 => Some(127.0),
                DataType::Uint8 => Some(255.0),
                DataType::Int16 => Some(32767.0),
                DataType::Uint16 => Some(65535.0),
                _ => None,
            };
            let values = attribute.read_f32s(unpacked.vertices, width).into_iter();
            let values = values.map(|value| most.map_or(value, |most| (value / most).max(-1.0)));
            unpacked.attributes.insert(name, Elements::of_floats(values, width));
            ctx.checkpoint().await;
        }
        Ok(Some(unpacked))
    }
}
