//! Reads and validates WGSL.

use std::sync::Arc;
use std::time::Duration;

use hitchless_core::{Asset, BuildKind, Error, ErrorKind, LoadContext, Loader, Result};
use naga::valid::{Capabilities, ValidationFlags, Validator};

const LARGEST: usize = 4 << 20;
const NANOS_PER_BYTE: u64 = 150;

/// A WGSL module that is valid for a device with every optional feature.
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
        let source = crate::text::decode(&bytes);
        if source.trim().is_empty() {
            return Err(Error::malformed("the file is empty"));
        }
        let located = |error: Error, at: Option<naga::Span>| match at.and_then(|at| at.to_range()) {
            Some(range) => locate(error, &source, range.start),
            None => error,
        };
        check_depth(&source)?;
        let module = naga::front::wgsl::parse_str(&source).map_err(|error| {
            located(Error::malformed(error.message()), error.labels().next().map(|(span, _)| span))
        })?;
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(
            |error| {
                let first: &dyn std::error::Error = error.as_inner();
                let causes: Vec<_> = std::iter::successors(Some(first), |&e| e.source())
                    .map(|e| e.to_string())
                    .collect();
                located(
                    Error::malformed(causes.join(": ")),
                    error.spans().last().map(|(span, _)| *span),
                )
            },
        )?;
        let entry_points = module.entry_points.into_iter().map(|entry| entry.name).collect();
        Ok(Shader { source: source.into(), entry_points })
    }
}

fn locate(error: Error, source: &str, offset: usize) -> Error {
    let before = source.get(..offset).unwrap_or(source);
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    error.at(before.matches('\n').count() as u32 + 1, column as u32 + 1)
}

/// The parser recurses once for each operator of an expression, and overflowing the stack would end
/// the game.
fn check_depth(source: &str) -> Result<()> {
    const MOST: usize = 256;
    // The operators so far in each bracket that is open.
    let (mut open, mut depth, mut comments) = (vec![0], 0, 0);
    let mut rest = source.as_bytes();
    while let Some(&byte) = rest.first() {
        let mut len = 1;
        match (byte, rest.get(1)) {
            (b'/', Some(b'*')) => (comments, len) = (comments + 1, 2),
            (b'*', Some(b'/')) if comments > 0 => (comments, len) = (comments - 1, 2),
            _ if comments > 0 => {}
            (b'/', Some(b'/')) => {
                len = rest.iter().take_while(|&&b| !b"\n\r\x0b\x0c".contains(&b)).count()
            }
            (b';' | b'{' | b'}', _) => (open, depth) = (vec![0], 0),
            (b',', _) => depth -= open.last_mut().map_or(0, std::mem::take),
            (b')' | b']', _) if open.len() > 1 => depth -= open.pop().unwrap_or(0),
            (b'.', Some(b'0'..=b'9')) => {}
            _ if b"([+-*/%&|^<>!~.".contains(&byte) => {
                depth += 1;
                open.last_mut().into_iter().for_each(|count| *count += 1);
                open.extend(b"([".contains(&byte).then_some(0));
            }
            _ => {}
        }
        if depth > MOST {
            let cause = format!("an expression is past the limit of {MOST} operators");
            return Err(locate(
                Error::new(ErrorKind::TooLarge, cause),
                source,
                source.len() - rest.len(),
            ));
        }
        rest = &rest[len..];
    }
    Ok(())
}
