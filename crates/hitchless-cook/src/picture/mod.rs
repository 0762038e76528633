//! Decides what a picture becomes, and makes its forms.

#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
mod astc;
mod blocks;
mod cutout;
mod ktx2;

use std::collections::BTreeSet;

use hitchless::pack_format::Family;
use hitchless::{
    Bytes, Error, MemorySource, Result, Streamer, Texture, TextureDesc, TextureFormat, TextureKind,
    TextureLoader, TextureSettings,
};
use hitchless_formats::cooked::picture::{Meaning, WAS_16_BITS};

pub(crate) use self::ktx2::sections as ktx2_sections;
use crate::outcome::{Form, Outcome, Use};
use crate::output::store::Store;
use crate::rules::{Purpose, Quality, Rule};

/// A picture of at most this many texels stays lossless if blocks would come out below this PSNR. It is
/// likely a palette, and costs little.
const SMALL_TEXELS: u64 = 128 * 128;
const LEAST_PSNR_OF_SMALL: f64 = 35.0;

/// The devices that a build is for. Any other device still gets the right pictures, unpacked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Pictures become BC7.
    #[default]
    Desktop,
    /// Pictures become ASTC 4x4.
    Mobile,
    /// Pictures become both, and each browser downloads the one that it can sample.
    Web,
}

impl Target {
    fn families(self) -> &'static [Family] {
        match self {
            Self::Desktop => &[Family::Bc],
            Self::Mobile => &[Family::Astc],
            Self::Web => &[Family::Bc, Family::Astc],
        }
    }
}

/// A picture to cook.
pub(crate) struct Picture<'a> {
    /// Its path, or `model#part`.
    pub(crate) name: &'a str,
    /// What the labels of its forms begin with.
    pub(crate) prefix: &'a str,
    pub(crate) file: &'a Bytes,
    /// Whether the file is one that the cooker has made, and that is not worth keeping.
    pub(crate) is_mixed: bool,
    pub(crate) uses: &'a BTreeSet<Use>,
    /// Whether the game loads it for something that is not known, with the default settings.
    pub(crate) has_unknown_use: bool,
    pub(crate) rule: Rule,
    pub(crate) target: Target,
}

impl Picture<'_> {
    /// Adds the picture's forms to `outcome`. True if its file must be kept too.
    pub(crate) fn cook(&self, store: &Store, outcome: &mut Outcome) -> Result<bool> {
        let mut uses = self.uses.clone();
        uses.extend(self.rule.purpose.map(|purpose| match purpose {
            Purpose::Color => Use::plain(Meaning::Coverage),
            Purpose::Data => Use::plain(Meaning::Data),
            Purpose::Normal => Use { is_normal_map: true, ..Use::plain(Meaning::Data) },
        }));
        let is_unknown = self.rule.purpose.is_none() && (self.has_unknown_use || uses.is_empty());
        let mut meanings: BTreeSet<Meaning> = uses.iter().map(|used| used.meaning).collect();
        meanings.extend(is_unknown.then_some(Meaning::Coverage));

        let (mut keeps_file, mut opaque_colour) = (false, None::<Vec<Form>>);
        for meaning in meanings {
            let stays_exact = is_unknown && meaning == Meaning::Coverage;
            if meaning == Meaning::Coverage && !stays_exact && opaque_colour.is_some() {
                continue;
            }
            let Some(texture) = self.decode(meaning, outcome)? else { return Ok(true) };
            let serves_both = meaning == Meaning::Color && is_opaque(&texture);
            let is_own = |used: &Use| {
                used.meaning == meaning || (serves_both && used.meaning == Meaning::Coverage)
            };
            let own: Vec<Use> = uses.iter().copied().filter(is_own).collect();
            let forms = self.forms(&texture, meaning, &own, stays_exact, store, outcome)?;
            keeps_file |= forms.is_empty();
            if meaning != Meaning::Data && !stays_exact && is_opaque(&texture) {
                opaque_colour = Some(forms.clone());
            }
            outcome.forms.extend(forms);
        }
        // With no alpha, both meanings of colour have the same mips.
        for meaning in [Meaning::Color, Meaning::Coverage] {
            let label = meaning.label(self.prefix);
            let is_taken = outcome.forms.iter().any(|form| form.label == label);
            let stays_exact = is_unknown && meaning == Meaning::Coverage;
            if !is_taken && !stays_exact {
                let forms = opaque_colour.iter().flatten();
                outcome.forms.extend(forms.map(|form| Form {
                    label: label.clone(),
                    quality: None,
                    ..form.clone()
                }));
            }
        }
        Ok(keeps_file)
    }

    /// Only finds out whether it can be decoded.
    pub(crate) fn check(&self) -> Result<()> {
        self.load(TextureSettings::default().with_mips(false)).map(drop)
    }

    fn load(&self, settings: TextureSettings) -> Result<(Texture, Vec<String>)> {
        let source = MemorySource::new();
        source.insert("picture", self.file.clone())?;
        let streamer =
            Streamer::builder().source(source).loader(TextureLoader::new()).workers(0).build();
        let handle = streamer.assets().request::<Texture>("picture").settings(settings).load();
        let texture = handle
            .wait()
            .map_err(|error| Error::new(error.kind(), error.cause()).in_file(self.name))?;
        Ok((
            (*texture).clone(),
            handle.warnings().into_iter().map(|warning| warning.message).collect(),
        ))
    }

    /// The picture in RGBA8 with all its mips. `None` for one that is better left as it is: one in a
    /// format for GPUs, or with a high dynamic range.
    fn decode(&self, meaning: Meaning, outcome: &mut Outcome) -> Result<Option<Texture>> {
        let is_rgba8 = |texture: &Texture| {
            let TextureDesc { format, kind, .. } = *texture.desc();
            matches!(format, TextureFormat::Rgba8 | TextureFormat::Rgba8Srgb)
                && kind == TextureKind::Flat
        };
        let settings = meaning.apply_to(TextureSettings::default());
        let (mut texture, warnings) = self.load(settings.with_keep_16_bits(true))?;
        outcome
            .warnings
            .extend(warnings.into_iter().map(|message| (self.name.to_owned(), message)));
        let is_for_gpus =
            !self.is_mixed && (self.file.starts_with(b"DDS ") || self.file.starts_with(b"\xabKTX"));
        let has_more_bits = !is_for_gpus && !is_rgba8(&texture);
        if has_more_bits && self.rule.lossless != Some(true) {
            texture = self.load(settings)?.0;
        }
        if is_for_gpus || !is_rgba8(&texture) {
            if self.levels_to_drop(texture.desc()) > 0 {
                self.warn("it is kept as it is, so its max_size is not applied", outcome);
            }
            return Ok(None);
        }
        let label = format!("{}{WAS_16_BITS}", self.prefix);
        if has_more_bits && outcome.forms.iter().all(|form| form.label != label) {
            outcome.forms.push(Form {
                label,
                family: Family::Any,
                chunks: Vec::new(),
                quality: None,
            });
        }
        Ok(Some(texture))
    }

    fn levels_to_drop(&self, desc: &TextureDesc) -> u32 {
        let most = self.rule.max_size.map_or(u32::MAX, u32::from);
        (0..).find(|level| desc.width.max(desc.height) >> level <= most).unwrap_or(0)
    }

    /// The forms for one meaning. There are none if the file itself serves as well.
    fn forms(
        &self,
        texture: &Texture,
        meaning: Meaning,
        uses: &[Use],
        stays_exact: bool,
        store: &Store,
        outcome: &mut Outcome,
    ) -> Result<Vec<Form>> {
        let (full, mut texels) = (*texture.desc(), texture.data().unwrap_or_default().to_vec());
        let cutoffs: Vec<u8> = uses.iter().filter_map(|used| used.cutoff).collect();
        let is_cutout = !cutoffs.is_empty() && !is_opaque(texture);
        if is_cutout && cutoffs.len() < uses.len() {
            self.warn(
                "it is both blended and alpha-tested, so its mips are made for blending",
                outcome,
            );
        } else if is_cutout {
            cutout::keep_coverage(&full, &mut texels, cutoffs[cutoffs.len() / 2]);
        }
        let dropped = self.levels_to_drop(&full);
        let (desc, texels) = (full.from_level(dropped), &texels[full.level_range(dropped).start..]);
        let form = |family: Family, desc: &TextureDesc, bytes: &[u8], psnr: Option<f64>| {
            let chunks = store.put(&ktx2::sections(desc, bytes)?)?;
            let quality = psnr.map(|psnr| (self.name.to_owned(), (100.0 * psnr) as u32));
            Ok(Form { label: meaning.label(self.prefix), family, chunks, quality })
        };

        let is_pixel_art = uses.iter().any(|used| used.is_pixel_art);
        let wants_blocks = !stays_exact && !self.rule.lossless.unwrap_or(is_pixel_art);
        if wants_blocks && desc.width.is_multiple_of(4) && desc.height.is_multiple_of(4) {
            let tolerance = self.tolerance(uses.iter().any(|used| used.is_normal_map));
            let encode =
                |&family: &Family| Ok((family, blocks::encode(&desc, texels, family, tolerance)?));
            let encoded = self.target.families().iter().map(encode).collect::<Result<Vec<_>>>()?;
            let may_be_palette = self.rule.lossless.is_none() && texel_count(&desc) <= SMALL_TEXELS;
            if !may_be_palette
                || encoded.iter().all(|(_, blocks)| blocks.psnr >= LEAST_PSNR_OF_SMALL)
            {
                return encoded
                    .iter()
                    .map(|(family, it)| form(*family, &it.desc, &it.bytes, Some(it.psnr)))
                    .collect();
            }
        } else if wants_blocks && texel_count(&desc) > SMALL_TEXELS {
            let (width, height) = (desc.width, desc.height);
            let message = format!(
                "it takes four times the GPU memory, since {width} x {height} is not whole blocks of 4"
            );
            self.warn(&message, outcome);
        }
        let differs_from_file = dropped > 0 || is_cutout || self.is_mixed;
        differs_from_file.then(|| form(Family::Any, &desc, texels, None)).into_iter().collect()
    }

    /// The squared error that a block may gain for each byte that this saves in a pack.
    fn tolerance(&self, is_normal_map: bool) -> u32 {
        let tolerance = match self.rule.quality {
            Quality::Low => 40,
            Quality::Medium => 12,
            Quality::High => 0,
        };
        // A wrong normal shows in every highlight.
        if is_normal_map { tolerance / 2 } else { tolerance }
    }

    fn warn(&self, message: &str, outcome: &mut Outcome) {
        outcome.warnings.push((self.name.to_owned(), message.to_owned()));
    }
}

fn texel_count(desc: &TextureDesc) -> u64 {
    u64::from(desc.width) * u64::from(desc.height)
}

fn is_opaque(texture: &Texture) -> bool {
    blocks::is_opaque(&texture.data().unwrap_or_default()[texture.desc().level_range(0)])
}
