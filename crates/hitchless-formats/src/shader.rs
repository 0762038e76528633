//! Reads and validates WGSL.

use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Asset, BuildKind, Error, ErrorKind, LoadContext, Loader, Result};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::text::locate;

const LARGEST: usize = 4 << 20;
const NANOS_PER_BYTE: u64 = 150;

/// A WGSL module that is valid for a device with every optional feature.
///
/// ```
/// # use hitchless_formats::Shader;
/// # fn run(assets: &hitchless_core::Assets) -> hitchless_core::Result<()> {
/// let water = assets.load::<Shader>("water.wgsl").wait()?;
/// println!("its entry points are {:?}", water.entry_points);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shader {
    /// Its text.
    pub source: Arc<str>,
    /// The names of its entry points.
    pub entry_points: Vec<String>,
}

impl Asset for Shader {
    type Settings = ();
    const KIND: BuildKind = BuildKind::Shader;
}

/// Loads a [`Shader`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ShaderLoader;

impl ShaderLoader {
    /// A new one.
    pub fn new() -> Self {
        Self
    }
}

impl Loader for ShaderLoader {
    type Asset = Shader;

    fn extensions(&self) -> &[&str] {
        &["wgsl"]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Shader> {
        let bytes = ctx.read().await?;
        if bytes.len() > LARGEST {
            return Err(Error::new(ErrorKind::TooLarge, "the shader is past the limit of 4 MiB"));
        }
        ctx.indivisible(Duration::from_nanos(NANOS_PER_BYTE * bytes.len() as u64)).await;
        let source = crate::text::decode_file(ctx, &bytes)?;
        if source.trim().is_empty() {
            return Err(Error::malformed("the file is empty"));
        }
        let located = |error: Error, at: Option<usize>| {
            at.into_iter().fold(error, |error, at| locate(error, &source, at))
        };
        check_depth(&source)?;
        let module = naga::front::wgsl::parse_str(&source).map_err(|error| {
            located(
                Error::malformed(error.message()),
                error.labels().find_map(|(span, _)| Some(span.to_range()?.start)),
            )
        })?;
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(
            |error| {
                // Some faults of an entry point have no place of their own.
                let named = match error.as_inner() {
                    naga::valid::ValidationError::EntryPoint { name, .. } => {
                        source.find(&format!("fn {name}"))
                    }
                    _ => None,
                };
                let spans = error.spans().filter_map(|(span, _)| Some(span.to_range()?.start));
                let first: &dyn std::error::Error = error.as_inner();
                let causes: Vec<_> = std::iter::successors(Some(first), |&e| e.source())
                    .map(|e| e.to_string())
                    .collect();
                located(Error::malformed(causes.join(": ")), spans.last().or(named))
            },
        )?;
        let entry_points = module.entry_points.into_iter().map(|entry| entry.name).collect();
        Ok(Shader { source: source.into(), entry_points })
    }
}

/// The parser recurses once for each operator of an expression, each `else`, and each declaration
/// that uses another. Overflowing the stack would end the game.
fn check_depth(source: &str) -> Result<()> {
    // The operators so far in each open bracket, and the branches so far in each open block.
    let (mut operators, mut branches) = (vec![0_usize], vec![0_usize]);
    let (mut declarations, mut comments, mut after_block) = (0, 0, false);
    // WGSL's rarer line breaks and blanks, as plain ones of the same length.
    let plain = source.replace('\u{85}', "\n\n").replace(['\u{2028}', '\u{2029}'], "\n\n\n");
    let plain = plain.replace(['\u{200e}', '\u{200f}'], "   ").replace('\x0b', "\n");
    // For each open bracket, the `<` that may have begun a list whose commas end no expression.
    let (mut rest, mut angles) = (plain.as_bytes(), vec![0_usize]);
    while let Some(&byte) = rest.first() {
        let mut len = 1;
        match (byte, rest.get(1)) {
            (b'/', Some(b'*')) => (comments, len) = (comments + 1, 2),
            (b'*', Some(b'/')) if comments > 0 => (comments, len) = (comments - 1, 2),
            _ if comments > 0 || byte.is_ascii_whitespace() => {}
            (b'/', Some(b'/')) => len = rest.iter().take_while(|b| !(10..=13).contains(*b)).count(),
            _ if std::mem::take(&mut after_block) => {
                let count = branches.pop().unwrap_or(0);
                branches.push(if rest.starts_with(b"else") { count + 1 } else { 0 });
                len = 0;
            }
            (b';' | b'{' | b'}', _) => {
                declarations += usize::from(branches.len() == 1);
                after_block = byte == b'}' && branches.len() > 1;
                branches.truncate(branches.len() - usize::from(after_block));
                branches.extend((byte == b'{').then_some(0));
                (operators, angles) = (vec![0], vec![0]);
            }
            (b',', _) if angles.last() == Some(&0) => {
                operators.last_mut().into_iter().for_each(|count| *count = 0)
            }
            (b')' | b']', _) if operators.len() > 1 => _ = (operators.pop(), angles.pop()),
            (b'.', Some(b'0'..=b'9')) => {}
            _ if b"([+-*/%&|^<>!~.".contains(&byte) => {
                operators.last_mut().into_iter().for_each(|count| *count += 1);
                let change = isize::from(byte == b'<') - isize::from(byte == b'>');
                angles
                    .last_mut()
                    .into_iter()
                    .for_each(|open| *open = open.saturating_add_signed(change));
                operators.extend(b"([".contains(&byte).then_some(0));
                angles.resize(operators.len(), 0);
            }
            _ => {}
        }
        let depth = operators.iter().chain(&branches).sum::<usize>() + branches.len();
        if depth > 256 || declarations > 4096 {
            let limit =
                if depth > 256 { "256 nested operators and branches" } else { "4096 declarations" };
            let error = Error::new(
                ErrorKind::TooLarge,
                format_args!("the shader is past the limit of {limit}"),
            );
            return Err(locate(error, source, source.len() - rest.len()));
        }
        rest = &rest[len..];
    }
    Ok(())
}
