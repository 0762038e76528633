//! Buffer views that are compressed with meshopt.

use std::time::Duration;

use hitchless_core::{Bytes, Error, LoadContext, Result};
use meshoptimizer_rs::Workspace;
use meshoptimizer_rs::codec::{Filter, Mode, decode_buffer_view_into, decode_filter_color};

use super::document::Document;
use super::schema::{Int, Meshopt, at};

const NANOS_PER_BYTE: u64 = 2;
/// No stream expands by more than this.
const MOST_EXPANSION: u64 = 1024;

impl Document {
    pub(super) async fn unpack_view(
        &self,
        ctx: &LoadContext,
        index: Int,
        packed: &Meshopt,
    ) -> Result<Bytes> {
        if let Some(bytes) = self.unpacked[index.0].get() {
            return Ok(bytes.clone());
        }
        let located = at("bufferViews", index.0);
        let bad = |what: &dyn std::fmt::Display| {
            located(Error::malformed(format_args!("bad meshopt data: {what}")))
        };
        let source =
            self.range(ctx, index, [packed.buffer, packed.byte_offset, packed.byte_length]).await?;
        let (count, stride) = (packed.count.0, packed.byte_stride.0);
        ctx.limits().check_elements("elements", count as u64).map_err(&located)?;
        let len = count as u64 * stride as u64;
        if len / MOST_EXPANSION > source.len() as u64 {
            return Err(bad(&format_args!("{} bytes cannot hold {len}", source.len())));
        }
        let mode = Mode::parse(&packed.mode)
            .map_err(|_| bad(&format_args!("\"{}\" is no mode", packed.mode)))?;
        let name = packed.filter.as_deref().unwrap_or("NONE");
        let is_color = name == "COLOR";
        let filter = if is_color { Ok(Filter::None) } else { Filter::parse(name) };
        let filter = filter.map_err(|_| bad(&format_args!("\"{name}\" is no filter")))?;

        let mut bytes = ctx.buffer(len).await?;
        ctx.indivisible(Duration::from_nanos(NANOS_PER_BYTE * len)).await;
        let workspace = &mut Workspace::default();
        decode_buffer_view_into(&mut bytes, mode, filter, count, stride, &source, workspace)
            .map_err(|e| bad(&e))?;
        if is_color {
            decode_filter_color(&mut bytes, count, stride, workspace).map_err(|e| bad(&e))?;
        }
        Ok(self.unpacked[index.0].get_or_init(|| bytes.freeze()).clone())
    }
}
