//! A project's settings file, `hitchless.toml`.

use std::collections::BTreeMap;
use std::time::Duration;

use hitchless_core::__private::did_you_mean;
use hitchless_core::{Asset, Assets, Budget, Error, ErrorKind, LoadContext, Loader, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::data::Position;
use crate::declared::Components;
use crate::run::scenes::Scenes;

const KEYS: [&str; 15] = [
    "version",
    "name",
    "start_scene",
    "loading_scene",
    "loading_delay",
    "async_loading",
    "threads",
    "budget_ms",
    "streaming",
    "gpu_budget_mb",
    "wait_for_detail",
    "scenes",
    "cook",
    "components",
    "player",
];
const LARGEST: usize = 1 << 20;

/// A project's settings. Load it like any asset, from [`Project::FILE`]. What the file does not say
/// is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Project {
    /// For a window's title.
    pub name: Option<String>,
    /// Each scene's name and path. Its id is its place here, from 0.
    pub scenes: Vec<(String, String)>,
    /// A name or a path; if the file does not say, the first scene.
    pub start_scene: Option<String>,
    /// A name or a path.
    pub loading_scene: Option<String>,
    /// See [`Scenes::loading_delay`].
    pub loading_delay: Option<Duration>,
    /// See [`Assets::set_async_loading`].
    pub async_loading: Option<bool>,
    /// The number of workers.
    pub threads: Option<usize>,
    /// What a pump may spend.
    pub budget: Option<Budget>,
    /// See [`Assets::start_streaming`].
    pub streaming: Option<bool>,
    /// In bytes. See [`Assets::set_gpu_budget`].
    pub gpu_budget: Option<u64>,
    /// See [`Scenes::wait_for_detail`].
    pub wait_for_detail: Option<bool>,
    /// The game's own components.
    pub components: Components,
    /// False if the game has an engine of its own, so that `hitchless check` does not hold it to the player's rules.
    pub player: Option<bool>,
    /// Where each scene's name or path first stands as a value.
    places: BTreeMap<String, Position>,
}

impl Asset for Project {
    type Settings = ();
}

impl Project {
    /// The file's name, in the asset root.
    pub const FILE: &str = "hitchless.toml";

    /// Registers the scenes and sets all that the file says. It does not load the start scene.
    pub fn apply(&self, assets: &Assets, scenes: &mut Scenes) {
        if self.components != Components::default() {
            scenes.set_components(self.components.clone());
        }
        if let Some(threads) = self.threads {
            assets.set_workers(threads);
        }
        if let Some(budget) = self.budget {
            assets.set_budget(budget);
        }
        if let Some(on) = self.async_loading {
            assets.set_async_loading(on);
        }
        if self.streaming == Some(true) {
            assets.start_streaming();
        }
        if self.gpu_budget.is_some() {
            assets.set_gpu_budget(self.gpu_budget);
        }
        if let Some(wait) = self.wait_for_detail {
            scenes.set_wait_for_detail(wait);
        }
        for (id, (name, path)) in (0..).zip(&self.scenes) {
            scenes.register(id, name, path.as_str());
        }
        if let Some(scene) = &self.loading_scene {
            scenes.set_loading_scene(scene.as_str());
        }
        if let Some(delay) = self.loading_delay {
            scenes.set_loading_delay(delay);
        }
    }

    /// Takes back what [`apply`](Self::apply) has set, so that an edited file can be applied in its place. The
    /// number of workers stays, and so does streaming.
    #[doc(hidden)]
    pub fn withdraw(&self, assets: &Assets, scenes: &mut Scenes) {
        let usual = Self {
            budget: self.budget.map(|_| Budget::default()),
            async_loading: self.async_loading.map(|_| true),
            wait_for_detail: self.wait_for_detail.map(|_| false),
            loading_delay: self.loading_delay.map(|_| Duration::ZERO),
            ..Self::default()
        };
        usual.apply(assets, scenes);
        if self.gpu_budget.is_some() {
            assets.set_gpu_budget(None);
        }
        if self.loading_scene.is_some() {
            scenes.clear_loading_scene();
        }
        self.scenes.iter().for_each(|(name, _)| scenes.unregister(name));
    }

    /// The line and column at which the file gives a scene's name or path as a value.
    #[doc(hidden)]
    pub fn place_of(&self, scene: &str) -> Option<(u32, u32)> {
        self.places.get(scene).copied()
    }

    /// The warnings that its load has given for a start or loading scene whose name is not in the list. A game
    /// that registers its scenes in code has no list, and gets none.
    #[doc(hidden)]
    pub fn unlisted_scene_warnings(&self) -> impl Iterator<Item = String> {
        let named = [("start_scene", &self.start_scene), ("loading_scene", &self.loading_scene)];
        named.into_iter().filter_map(|(key, scene)| {
            let scene = scene.as_deref().filter(|scene| !scene.contains('.'))?;
            // The scene has to be one of these, so the closest is suggested however far off it is.
            let names = self.scenes.iter().map(|(name, _)| name);
            if names.clone().any(|name| name == scene) {
                return None;
            }
            let closest = names.min_by_key(|name| distance(name, scene))?;
            Some(format!("{key} \"{scene}\" is not in [scenes]; did you mean \"{closest}\"?"))
        })
    }
}

pub(crate) struct ProjectLoader;

impl Loader for ProjectLoader {
    type Asset = Project;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Project> {
        let bytes = ctx.read().await?;
        if bytes.len() > LARGEST {
            return Err(Error::new(ErrorKind::TooLarge, "the file is past the limit of 1 MiB"));
        }
        parse(&hitchless_formats::text::decode_file(ctx, &bytes)?, &|warning| ctx.warn(warning))
    }
}

pub(crate) fn number(value: &DeValue<'_>) -> Option<f64> {
    match value {
        DeValue::Integer(whole) => {
            i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|n| n as f64)
        }
        other => other.as_float()?.as_str().parse().ok(),
    }
}

/// Over the first letters only, since it takes the product of the lengths.
fn distance(one: &str, other: &str) -> usize {
    let [one, other] = [one, other].map(|text| &text[..text.floor_char_boundary(64)]);
    strsim::osa_distance(one, other)
}

pub(crate) fn parse_table(text: &str) -> Result<Spanned<DeTable<'_>>> {
    DeTable::parse(text).map_err(|error| {
        let is_escape = error.message().contains("escape");
        let hint = if is_escape { "; write / in paths, not a backslash" } else { "" };
        let cause = Error::malformed(format_args!("{}{hint}", error.message()));
        hitchless_formats::text::locate(cause, text, error.span().map_or(0, |span| span.start))
    })
}

fn parse(text: &str, warn: &dyn Fn(String)) -> Result<Project> {
    let located =
        |error: Error, offset: usize| hitchless_formats::text::locate(error, text, offset);
    let line_starts: Vec<usize> =
        [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let position = |offset: usize| {
        let line = line_starts.partition_point(|&start| start <= offset);
        // A very long line is not counted through again for each value in it.
        let column = text[line_starts[line - 1]..offset].chars().take(4096).count();
        (line as u32, column as u32 + 1)
    };
    let table = parse_table(text)?;
    let expected = |what: &str, value: &Spanned<DeValue<'_>>| {
        located(Error::malformed(format_args!("expected {what}")), value.span().start)
    };
    let string = |value: &Spanned<DeValue<'_>>| {
        value.get_ref().as_str().map(String::from).ok_or_else(|| expected("a string", value))
    };
    let boolean = |value: &Spanned<DeValue<'_>>| {
        value.get_ref().as_bool().ok_or_else(|| expected("true or false", value))
    };
    if let Some(version) =
        table.get_ref().get("version").filter(|version| number(version.get_ref()) != Some(1.0))
    {
        let cause =
            format!("this is version {}; this build reads version 1", &text[version.span()]);
        return Err(located(Error::new(ErrorKind::Unsupported, cause), version.span().start));
    }
    let (mut project, mut places) = (Project::default(), BTreeMap::new());
    let mut scene = |value: &Spanned<DeValue<'_>>| {
        string(value).inspect(|scene| {
            places.entry(scene.clone()).or_insert_with(|| position(value.span().start));
        })
    };
    for (key, value) in table.get_ref() {
        let number = number(value.get_ref());
        match &**key.get_ref() {
            // The cooker reads its own rules.
            "version" | "cook" => {}
            "name" => project.name = Some(string(value)?),
            "start_scene" => project.start_scene = Some(scene(value)?),
            "loading_scene" => project.loading_scene = Some(scene(value)?),
            "player" => project.player = Some(boolean(value)?),
            "components" => {
                let table = value.get_ref().as_table().ok_or_else(|| expected("a table", value))?;
                project.components = Components::from_table(text, table)?;
            }
            "loading_delay" => {
                let delay = number.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                project.loading_delay = Some(delay.ok_or_else(|| expected("seconds", value))?);
            }
            "async_loading" => project.async_loading = Some(boolean(value)?),
            "streaming" => project.streaming = Some(boolean(value)?),
            "wait_for_detail" => project.wait_for_detail = Some(boolean(value)?),
            "gpu_budget_mb" => {
                let size = number
                    .filter(|size| *size > 0.0)
                    .ok_or_else(|| expected("MiB above 0", value))?;
                project.gpu_budget = Some((size * f64::from(1 << 20)) as u64);
            }
            "threads" => {
                let count =
                    number.filter(|count| (0.0..=1024.0).contains(count) && count.fract() == 0.0);
                project.threads =
                    Some(count.ok_or_else(|| expected("a whole number from 0 to 1024", value))?
                        as usize);
            }
            "budget_ms" => {
                let millis = number
                    .or((value.get_ref().as_str() == Some("unlimited")).then_some(f64::INFINITY));
                let millis = millis
                    .filter(|millis| *millis > 0.0)
                    .ok_or_else(|| expected("milliseconds above 0, or \"unlimited\"", value));
                project.budget = Some(Budget::from_millis(millis?));
            }
            "scenes" => {
                let mut scenes: Vec<_> = value
                    .get_ref()
                    .as_table()
                    .ok_or_else(|| expected("a table", value))?
                    .iter()
                    .collect();
                scenes.sort_by_key(|(name, _)| name.span().start);
                for (name, path) in scenes {
                    if KEYS.contains(&&**name.get_ref()) && name.get_ref().contains('_') {
                        let error = Error::malformed(format_args!(
                            "{} belongs above [scenes]",
                            name.get_ref()
                        ));
                        return Err(located(error, name.span().start));
                    }
                    project.scenes.push((name.get_ref().to_string(), scene(path)?));
                }
            }
            unknown => {
                let ((line, column), hint) =
                    (position(key.span().start), did_you_mean(unknown, KEYS));
                warn(format!("line {line}, column {column}: unknown key \"{unknown}\"{hint}"));
            }
        }
    }
    project.places = places;
    project.unlisted_scene_warnings().for_each(warn);
    project.start_scene =
        project.start_scene.or(project.scenes.first().map(|(name, _)| name.clone()));
    Ok(project)
}
