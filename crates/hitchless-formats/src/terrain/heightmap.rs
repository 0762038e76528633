//! Gets a terrain's heights from a picture, a raw file or a function.

use hitchless_core::{Error, ErrorKind, LoadContext, Result};

use super::{HeightFunction, TerrainSettings};
use crate::identity::Identity;

/// Samples of a function that are worth a job.
const BAND: usize = 16 << 10;
/// What a sample comes to as a height, a vertex and its indices.
const BYTES_PER_SAMPLE: u64 = 64;

#[derive(Clone)]
pub(super) struct Heights {
    pub(super) columns: usize,
    pub(super) rows: usize,
    /// How many of them, at each edge, lie beyond the terrain: 0 or 1.
    pub(super) apron: usize,
    pub(super) size: [f32; 3],
    /// In metres, row after row.
    pub(super) values: Vec<f32>,
}

impl Heights {
    pub(super) fn at(&self, column: usize, row: usize) -> f32 {
        self.values[row * self.columns + column]
    }

    /// The cells of the terrain itself, along X and along Z.
    pub(super) fn cells(&self) -> [usize; 2] {
        [self.columns, self.rows].map(|samples| samples - 1 - 2 * self.apron)
    }

    /// The X and Z of a sample.
    pub(super) fn place(&self, column: usize, row: usize) -> [f32; 2] {
        let along =
            |index: usize, cells: usize| (index as f32 - self.apron as f32) / cells as f32 - 0.5;
        let [across, down] = self.cells();
        [along(column, across) * self.size[0], along(row, down) * self.size[2]]
    }

    /// A map that is yet to be filled, unless it is impossible or past the limits.
    async fn empty(
        ctx: &LoadContext,
        [columns, rows]: [u32; 2],
        settings: &TerrainSettings,
    ) -> Result<Self> {
        let beyond = 2 * u32::from(settings.has_apron);
        let unit = [columns as f32 - (1 + beyond) as f32, 100.0, rows as f32 - (1 + beyond) as f32];
        let size = settings.size.map_or(unit, |size| size.map(f32::from_bits));
        if columns.min(rows) < 2 + beyond {
            return Err(Error::malformed(format_args!(
                "{columns} x {rows} samples are too few for a terrain"
            )));
        }
        if !(size[0] > 0.0 && size[2] > 0.0 && size.iter().all(|side| side.is_finite())) {
            return Err(Error::malformed(format_args!("a terrain cannot have the size {size:?}")));
        }
        let (samples, limit) = (u64::from(columns) * u64::from(rows), ctx.limits().decoded_bytes);
        ctx.limits().check_elements("samples", samples)?;
        if samples > limit / BYTES_PER_SAMPLE {
            let cause = format!(
                "as meshes, {columns} x {rows} samples are past the limit decoded_bytes of {limit}"
            );
            return Err(Error::new(ErrorKind::TooLarge, cause));
        }
        // The meshes are many small allocations, none of which could fail by itself.
        ctx.check_memory(BYTES_PER_SAMPLE * samples)?;
        let values = ctx.vec_with_capacity(samples).await?;
        Ok(Self {
            columns: columns as usize,
            rows: rows as usize,
            apron: settings.has_apron.into(),
            size,
            values,
        })
    }

    pub(super) async fn load(ctx: &LoadContext, settings: &TerrainSettings) -> Result<Self> {
        if let Some((function, samples)) = &settings.function {
            let samples =
                samples.map(|count| count.saturating_add(2 * u32::from(settings.has_apron)));
            return Self::empty(ctx, samples, settings).await?.sample(ctx, function).await;
        }
        let bytes = ctx.read().await?;
        if bytes.starts_with(b"\x89PNG\r\n\x1a\n") {
            return Self::from_png(ctx, &bytes, settings).await;
        }
        #[cfg(feature = "exr")]
        if bytes.starts_with(b"v/1\x01") {
            let mut exr = crate::picture::exr::Exr::open(ctx, &bytes)?;
            let mut map = Self::level(ctx, [exr.width, exr.height], settings).await?;
            let set = |index: usize, channels: std::ops::Range<usize>, value: f32| {
                if channels.start == 0 {
                    map.values[index] = value;
                }
            };
            exr.read(ctx, set).await?;
            return map.scale(ctx).await;
        }
        #[cfg(feature = "tiff")]
        if [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|it| bytes.starts_with(*it)) {
            let mut tiff = crate::picture::tiff::Tiff::open(ctx, &bytes)?;
            let mut map = Self::level(ctx, [tiff.width, tiff.height], settings).await?;
            tiff.read(ctx, |index, [red, ..]| map.values[index] = red).await?;
            return map.scale(ctx).await;
        }
        if !["r16", "raw"].iter().any(|extension| ctx.path().has_extension(extension)) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "a heightmap is a PNG, an EXR, a TIFF, or a raw file named .r16 or .raw",
            ));
        }
        let samples = (bytes.len() / 2) as u32;
        let columns = settings.columns.unwrap_or(samples.isqrt()).max(1);
        let rows = if settings.columns.is_some() { samples / columns } else { columns };
        if 2 * columns as usize * rows as usize != bytes.len() {
            let cause = format!(
                "{} bytes are not {columns} x {rows} samples of 16 bits; the file is cut off, or needs its columns set",
                bytes.len()
            );
            return Err(Error::malformed(cause));
        }
        let mut map = Self::empty(ctx, [columns, rows], settings).await?;
        for row in bytes.chunks(2 * map.columns) {
            map.push(row.as_chunks().0.iter().map(|&sample| u16::from_le_bytes(sample)));
            ctx.checkpoint().await;
        }
        Ok(map)
    }

    /// A map whose heights are all 0.
    #[cfg(any(feature = "exr", feature = "tiff"))]
    async fn level(ctx: &LoadContext, size: [u32; 2], settings: &TerrainSettings) -> Result<Self> {
        let mut map = Self::empty(ctx, size, settings).await?;
        for rows in 1..=map.rows {
            map.values.resize(rows * map.columns, 0.0);
            ctx.checkpoint().await;
        }
        Ok(map)
    }

    /// Makes metres of values in which white is 1.
    #[cfg(any(feature = "exr", feature = "tiff"))]
    async fn scale(mut self, ctx: &LoadContext) -> Result<Self> {
        for (y, row) in self.values.chunks_mut(self.columns).enumerate() {
            row.iter_mut().for_each(|value| *value *= self.size[1]);
            if let Some(x) = row.iter().position(|height| !height.is_finite()) {
                let cause = format!("the height in column {x} of row {y} is no finite number");
                return Err(Error::malformed(cause));
            }
            ctx.checkpoint().await;
        }
        Ok(self)
    }

    fn push(&mut self, samples: impl Iterator<Item = u16>) {
        let white = self.size[1];
        self.values.extend(samples.map(|sample| f32::from(sample) / 65535.0 * white));
    }

    /// Of a colour picture, the red.
    async fn from_png(ctx: &LoadContext, bytes: &[u8], settings: &TerrainSettings) -> Result<Self> {
        use crate::picture::png::{decoder, explain};
        let mut decoder = decoder(bytes, png::Transformations::EXPAND);
        let (columns, rows) = decoder.read_header_info().map_err(explain)?.size();
        let mut map = Self::empty(ctx, [columns, rows], settings).await?;
        let mut reader = decoder.read_info().map_err(explain)?;
        let (color, depth) = reader.output_color_type();
        let last = usize::from(depth == png::BitDepth::Sixteen);
        let pixel_bytes = color.samples() * (last + 1);
        let mut push = |row: &[u8]| {
            map.push(
                row.chunks(pixel_bytes).map(|pixel| u16::from_be_bytes([pixel[0], pixel[last]])),
            );
        };
        if reader.info().interlaced {
            let mut all =
                ctx.buffer(reader.output_buffer_size().unwrap_or(usize::MAX) as u64).await?;
            ctx.indivisible(std::time::Duration::from_nanos(10 * all.len() as u64)).await;
            reader.next_frame(&mut all).map_err(explain)?;
            push(&all);
        } else {
            while let Some(row) = reader.next_row().map_err(explain)? {
                push(row.data());
                ctx.checkpoint().await;
            }
        }
        let is_whole = map.values.len() == map.columns * map.rows;
        is_whole.then_some(map).ok_or_else(|| crate::cut_off("rows are missing"))
    }

    async fn sample(
        mut self,
        ctx: &LoadContext,
        function: &Identity<HeightFunction>,
    ) -> Result<Self> {
        let (band, mut bands) = (BAND.div_ceil(self.columns), Vec::new());
        for top in (0..self.rows).step_by(band) {
            let (map, function) = (self.clone(), function.0.clone());
            bands.push(ctx.child(move |ctx| async move {
                let mut values = Vec::new();
                for index in top * map.columns..map.rows.min(top + band) * map.columns {
                    let [x, z] = map.place(index % map.columns, index / map.columns);
                    let height = Some(function(x, z)).filter(|height| height.is_finite());
                    values.push(height.ok_or_else(|| {
                        Error::malformed(format_args!("the height at ({x}, {z}) is no number"))
                    })?);
                    if index % 64 == 0 {
                        ctx.checkpoint().await;
                    }
                }
                Ok(values)
            }));
            ctx.checkpoint().await;
        }
        for band in bands {
            self.values.extend(band.await?);
            ctx.checkpoint().await;
        }
        Ok(self)
    }
}
