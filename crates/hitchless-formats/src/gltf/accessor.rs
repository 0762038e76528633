//! Reads accessors, whatever their type, stride or sparseness, with every range checked.

use std::ops::RangeInclusive;

use hitchless_core::{Bytes, Error, LoadContext, Result};

use super::document::Document;
use super::schema::{Accessor, Int, SparsePart, at};

/// Values between checkpoints.
const STRETCH: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn new(code: Int) -> Result<Self> {
        Ok(match code.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(Error::malformed(format_args!("{other} is no componentType"))),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn for_index(self) -> Result<Self> {
        let unsigned = matches!(self, Self::U8 | Self::U16 | Self::U32);
        unsigned
            .then_some(self)
            .ok_or_else(|| Error::malformed("indices must be unsigned integers"))
    }
}

/// Elements in a buffer view, all of which are known to lie inside it.
#[derive(Clone)]
pub(super) struct Elements {
    bytes: Bytes,
    stride: usize,
    component: Component,
    width: usize,
    normalized: bool,
}

/// What an accessor can be read as.
trait Scalar: Copy + Default + Send {
    /// Fills `out`, whose elements are `out_width` long, from element `first` on.
    fn fill(from: &Elements, first: usize, out: &mut [Self], out_width: usize);
}

impl Elements {
    #[cfg(feature = "draco")]
    pub(super) fn of_floats(values: impl Iterator<Item = f32>, width: usize) -> Self {
        let bytes = values.map(f32::to_le_bytes).collect::<Vec<_>>().into_flattened().into();
        Self { bytes, stride: 4 * width, component: Component::F32, width, normalized: false }
    }

    fn convert<const SIZE: usize, T>(
        &self,
        (first, out, out_width): (usize, &mut [T], usize),
        convert: impl Fn([u8; SIZE]) -> T,
    ) {
        let copy = |from: &[u8], to: &mut [T]| {
            to.iter_mut().zip(from.as_chunks().0).for_each(|(to, &from)| *to = convert(from));
        };
        let bytes = &self.bytes[first * self.stride..];
        if self.stride == SIZE * self.width && out_width == self.width {
            return copy(bytes, out);
        }
        for (from, to) in bytes.chunks(self.stride).zip(out.chunks_exact_mut(out_width)) {
            copy(from, &mut to[..self.width]);
        }
    }
}

impl Scalar for f32 {
    fn fill(from: &Elements, first: usize, out: &mut [Self], out_width: usize) {
        let to = (first, out, out_width);
        let unit =
            |value: f32, most: f32| if from.normalized { (value / most).max(-1.0) } else { value };
        match from.component {
            Component::I8 => from.convert(to, |b| unit(i8::from_le_bytes(b).into(), 127.0)),
            Component::U8 => from.convert(to, |b| unit(u8::from_le_bytes(b).into(), 255.0)),
            Component::I16 => from.convert(to, |b| unit(i16::from_le_bytes(b).into(), 32767.0)),
            Component::U16 => from.convert(to, |b| unit(u16::from_le_bytes(b).into(), 65535.0)),
            Component::U32 => from.convert(to, |b| u32::from_le_bytes(b) as f32),
            Component::F32 => from.convert(to, f32::from_le_bytes),
        }
    }
}

impl Scalar for u32 {
    fn fill(from: &Elements, first: usize, out: &mut [Self], out_width: usize) {
        let to = (first, out, out_width);
        match from.component.size() {
            1 => from.convert(to, |b| u8::from_le_bytes(b).into()),
            2 => from.convert(to, |b| u16::from_le_bytes(b).into()),
            _ => from.convert(to, u32::from_le_bytes),
        }
    }
}

impl Accessor {
    /// The number of values in an element. The matrices with padded columns have no use in glTF.
    pub(super) fn width(&self) -> Result<usize> {
        Ok(match self.r#type.as_str() {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            other => {
                return Err(Error::malformed(format_args!(
                    "its type \"{other}\" is of no use here"
                )));
            }
        })
    }
}

impl Document {
    /// Reads elements of one of the `widths`, padded with `pad` to the widest.
    pub(super) async fn floats(
        &self,
        ctx: &LoadContext,
        index: Int,
        widths: RangeInclusive<usize>,
        pad: f32,
    ) -> Result<Vec<f32>> {
        self.floats_from(ctx, (index, None), widths, pad).await
    }

    /// Like [`Self::floats`], perhaps with elements that stand in for the accessor's buffer view.
    pub(super) async fn floats_from(
        &self,
        ctx: &LoadContext,
        (index, unpacked): (Int, Option<&Elements>),
        widths: RangeInclusive<usize>,
        pad: f32,
    ) -> Result<Vec<f32>> {
        let accessor = index.of(&self.root.accessors, "accessors")?;
        self.read(ctx, (accessor, unpacked), widths, pad).await.map_err(at("accessors", index.0))
    }

    pub(super) async fn indices(&self, ctx: &LoadContext, index: Int) -> Result<Vec<u32>> {
        let accessor = index.of(&self.root.accessors, "accessors")?;
        let located = at("accessors", index.0);
        Component::new(accessor.component_type).and_then(Component::for_index).map_err(&located)?;
        self.read(ctx, (accessor, None), 1..=1, 0).await.map_err(located)
    }

    async fn read<T: Scalar>(
        &self,
        ctx: &LoadContext,
        (accessor, unpacked): (&Accessor, Option<&Elements>),
        widths: RangeInclusive<usize>,
        pad: T,
    ) -> Result<Vec<T>> {
        let (width, out_width) = (accessor.width()?, *widths.end());
        let count = unpacked.map_or(accessor.count.0, |all| all.bytes.len() / all.stride);
        if !widths.contains(&width) {
            let cause =
                format!("it is a {}, and this use needs {out_width} values", accessor.r#type);
            return Err(Error::malformed(cause));
        }
        let shape = (Component::new(accessor.component_type)?, width, accessor.normalized);
        let dense = match accessor.buffer_view.filter(|_| unpacked.is_none()) {
            Some(view) => Some(self.elements(ctx, view, accessor.byte_offset, count, shape).await?),
            None => unpacked.cloned(),
        };
        ctx.limits().check_elements("elements", count as u64)?;
        let mut values = ctx.vec_with_capacity(count as u64 * out_width as u64).await?;
        let stretch = STRETCH / out_width;
        for first in (0..count).step_by(stretch) {
            if first > 0 {
                ctx.checkpoint().await;
            }
            values.resize(count.min(first + stretch) * out_width, pad);
            let out = &mut values[first * out_width..];
            match &dense {
                Some(dense) => T::fill(dense, first, out, out_width),
                None => out.chunks_mut(out_width).for_each(|out| out[..width].fill(T::default())),
            }
        }

        if let Some(sparse) = &accessor.sparse {
            let changed = sparse.count.0;
            let place_shape =
                (Component::new(sparse.indices.component_type)?.for_index()?, 1, false);
            let places = self.sparse_part(ctx, &sparse.indices, changed, place_shape).await?;
            let changes = self.sparse_part(ctx, &sparse.values, changed, shape).await?;
            for change in 0..changed {
                let mut place = [0];
                u32::fill(&places, change, &mut place, 1);
                let out =
                    values.chunks_exact_mut(out_width).nth(place[0] as usize).ok_or_else(|| {
                        Error::malformed(format_args!("a sparse index is {}, of {count}", place[0]))
                    })?;
                T::fill(&changes, change, out, out_width);
                if change % 4096 == 4095 {
                    ctx.checkpoint().await;
                }
            }
        }
        ctx.checkpoint().await;
        Ok(values)
    }

    async fn sparse_part(
        &self,
        ctx: &LoadContext,
        part: &SparsePart,
        count: usize,
        shape: (Component, usize, bool),
    ) -> Result<Elements> {
        let view = part
            .buffer_view
            .ok_or_else(|| Error::malformed("its sparse data has no bufferView"))?;
        self.elements(ctx, view, part.byte_offset, count, shape).await
    }

    async fn elements(
        &self,
        ctx: &LoadContext,
        view: Int,
        offset: Int,
        count: usize,
        (component, width, normalized): (Component, usize, bool),
    ) -> Result<Elements> {
        let (bytes, stride) = self.view(ctx, view).await?;
        let size = component.size() * width;
        let stride = stride.unwrap_or(size);
        if stride < size {
            return Err(Error::malformed(format_args!(
                "its {size}-byte elements have a stride of {stride}"
            )));
        }
        let len =
            count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let bytes = bytes.slice(offset.0..offset.0.saturating_add(len)).ok_or_else(|| {
            Error::malformed(format_args!(
                "its {count} elements do not fit in bufferViews[{}]",
                view.0
            ))
        })?;
        Ok(Elements { bytes, stride, component, width, normalized })
    }
}
