//! Primitives that are compressed with Draco, in one declared step.

use std::time::Duration;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use hitchless_core::{Error, ErrorKind, LoadContext, Result};

use super::accessor::Elements;
use super::document::Document;
use super::mesh::{DRACO, Unpacked};
use super::schema::{self, Draco, from_json};

const NANOS_PER_VERTEX: u64 = 600;
/// A face, and the decoder's tables of its corners.
const BYTES_PER_FACE: u64 = 64;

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
        let faces = raw.indices.and_then(|index| self.root.accessors.get(index.0));
        let points = self.vertex_count(raw) as u64;
        let faces = faces.map_or(points, |accessor| accessor.count.0 as u64 / 3);
        let point_bytes = 16 * draco.attributes.len().max(1) as u64;
        let mesh = decode(ctx, &bytes, [points, faces], point_bytes).await?;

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

/// The decoder may take only the memory that is reserved. That is for the counts in the accessors at
/// first, and grows if the data has more, as it does where an exporter has counted before encoding.
async fn decode(
    ctx: &LoadContext,
    bytes: &[u8],
    counts: [u64; 2],
    point_bytes: u64,
) -> Result<Mesh> {
    let [mut points, mut faces] = counts.map(|count| count + count / 8 + 64);
    let (most, mut reserved) = (ctx.limits().elements, 0);
    loop {
        (points, faces) = (points.min(most), faces.min(most / 3));
        let needed = points * point_bytes + faces * BYTES_PER_FACE;
        ctx.reserve(needed - std::mem::replace(&mut reserved, needed)).await?;
        ctx.check_memory(needed)?;
        ctx.indivisible(Duration::from_nanos(NANOS_PER_VERTEX * points)).await;
        let limits = DecodeLimits::default()
            .with_max_points(points)
            .with_max_faces(faces)
            .with_max_decoded_bytes(points * point_bytes);
        let (mut mesh, mut input) = (Mesh::new(), DecoderBuffer::new(bytes).with_limits(limits));
        match MeshDecoder::new().decode(&mut input, &mut mesh) {
            Ok(()) => return Ok(mesh),
            Err(error) if error.kind() != draco_core::ErrorKind::LimitExceeded => {
                return Err(Error::malformed(format_args!("bad Draco data: {error}")));
            }
            Err(error) if (points, faces) == (most, most / 3) => {
                let cause = format!("it is past the limit elements of {most}: {error}");
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            Err(_) => (points, faces) = (4 * points, 4 * faces),
        }
    }
}
