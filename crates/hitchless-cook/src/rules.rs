//! The `[[cook]]` rules of hitchless.toml.

use std::num::NonZeroU32;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use hitchless::__private::fold;
use hitchless::{Error, Result};
use hitchless_formats::text::locate;
use serde::Deserialize;
use toml::Spanned;

/// How close a picture's blocks stay to it, against how well they compress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Quality {
    Low,
    #[default]
    Medium,
    High,
}

/// What a picture is, for one that no material uses.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Purpose {
    Color,
    Data,
    Normal,
}

/// What the rules say of one file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rule {
    pub(crate) max_size: Option<NonZeroU32>,
    pub(crate) quality: Quality,
    /// `None` leaves it to the cooker.
    pub(crate) lossless: Option<bool>,
    pub(crate) purpose: Option<Purpose>,
    pub(crate) keep_source: bool,
    pub(crate) skip: bool,
}

#[derive(Deserialize)]
struct Settings {
    #[serde(default)]
    cook: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    files: Spanned<Globs>,
    max_size: Option<NonZeroU32>,
    quality: Option<Quality>,
    lossless: Option<bool>,
    #[serde(rename = "use")]
    purpose: Option<Purpose>,
    keep_source: Option<bool>,
    skip: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a pattern such as \"ui/**\", or a list of them")]
enum Globs {
    One(String),
    Many(Vec<String>),
}

impl Globs {
    fn patterns(&self) -> &[String] {
        match self {
            Self::One(pattern) => std::slice::from_ref(pattern),
            Self::Many(patterns) => patterns,
        }
    }
}

/// In the order of the file.
#[derive(Default)]
pub(crate) struct Rules(Vec<(GlobSet, Written)>);

/// As in a .gitignore: a pattern with no slash matches at any depth, and a folder matches all in it.
fn compile(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = fold(pattern).replace('\\', "/");
        let pattern = pattern.trim_end_matches('/');
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        for below in ["", "/**"] {
            let glob = format!("{anywhere}{pattern}{below}");
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

impl Rules {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let settings: Settings = toml::from_str(text).map_err(|error| {
            locate(
                Error::malformed(error.message()),
                text,
                error.span().map_or(0, |span| span.start),
            )
        })?;
        let with_globs = |rule: Written| match compile(rule.files.get_ref().patterns()) {
            Ok(globs) => Ok((globs, rule)),
            Err(error) => {
                Err(locate(Error::malformed(error.kind()), text, rule.files.span().start))
            }
        };
        settings.cook.into_iter().map(with_globs).collect::<Result<_>>().map(Self)
    }

    /// For each key, the last rule that matches and has it wins.
    pub(crate) fn of(&self, path: &str) -> Rule {
        let path = fold(path);
        let matching = self.0.iter().filter(|(globs, _)| globs.is_match(&path));
        matching.fold(Rule::default(), |rule, (_, written)| Rule {
            max_size: written.max_size.or(rule.max_size),
            quality: written.quality.unwrap_or(rule.quality),
            lossless: written.lossless.or(rule.lossless),
            purpose: written.purpose.or(rule.purpose),
            keep_source: written.keep_source.unwrap_or(rule.keep_source),
            skip: written.skip.unwrap_or(rule.skip),
        })
    }

    /// The patterns of each rule that matches none of `paths`.
    pub(crate) fn unused<'a>(&'a self, paths: &'a [String]) -> impl Iterator<Item = &'a [String]> {
        let unused =
            self.0.iter().filter(|(globs, _)| !paths.iter().any(|path| globs.is_match(fold(path))));
        unused.map(|(_, rule)| rule.files.get_ref().patterns())
    }
}
