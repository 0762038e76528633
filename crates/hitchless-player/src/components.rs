//! The components that the player knows, as it reads them from a scene file.

use std::sync::Arc;

use glam::Vec3;
use hitchless::kira_0_12::KiraSound;
use hitchless::{Asset, Assets, Error, Handle, LoadContext, Loader, Music, Result, Texture, Value};

/// The text of a Lua file.
pub(crate) struct Script(pub(crate) Arc<str>);

impl Asset for Script {
    type Settings = ();
}

pub(crate) struct ScriptLoader;

impl Loader for ScriptLoader {
    type Asset = Script;

    fn extensions(&self) -> &[&str] {
        &["lua"]
    }

    async fn load(&self, ctx: &LoadContext, (): &()) -> Result<Script> {
        Ok(Script(hitchless::decode_text_file(ctx, &ctx.read().await?)?.into()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Camera {
    /// In radians.
    pub(crate) fov: f32,
    pub(crate) near: f32,
    pub(crate) look_at: Option<Vec3>,
}

#[derive(Clone, Copy)]
pub(crate) struct Sun {
    /// In which its light goes.
    pub(crate) direction: Vec3,
    pub(crate) color: Vec3,
}

impl Default for Sun {
    fn default() -> Self {
        Self { direction: Vec3::new(-0.5, -0.75, -0.45), color: Vec3::new(1.0, 0.96, 0.88) }
    }
}

pub(crate) enum Clip {
    Whole(Handle<KiraSound>),
    Streamed(Handle<Music>),
}

pub(crate) struct Sound {
    pub(crate) clip: Clip,
    pub(crate) looped: bool,
    pub(crate) volume: f32,
    pub(crate) wants_to_play: bool,
}

pub(crate) enum Kind {
    Text { font_size: f32 },
    Image(Option<Handle<Texture>>),
    Button { key: Option<String>, scene: Option<String> },
    Bar { is_bound: bool },
}

/// A piece of UI, on a screen that is 720 points high.
pub(crate) struct Widget {
    pub(crate) kind: Kind,
    /// This point of it lies on the same point of the screen, both from 0 to 1.
    pub(crate) anchor: [f32; 2],
    pub(crate) offset: [f32; 2],
    /// `None` fills the screen.
    pub(crate) size: Option<[f32; 2]>,
    pub(crate) color: [f32; 4],
    pub(crate) text: String,
    pub(crate) value: f32,
}

pub(crate) enum Component {
    Camera(Camera),
    Sun(Sun),
    /// Radians in a second, about Y.
    Spin(f32),
    Script(Handle<Script>, Value),
    Sound(Sound),
    Widget(Widget),
}

struct Fields<'a>(&'a str, &'a Value);

impl Fields<'_> {
    fn get<T>(
        &self,
        key: &str,
        expected: &str,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        match &self.1[key] {
            Value::Null => Ok(None),
            value => convert(value).map(Some).ok_or_else(|| {
                Error::malformed(format_args!("{}.{key} must be {expected}", self.0))
            }),
        }
    }

    fn number(&self, key: &str, default: f32) -> Result<f32> {
        Ok(self.get(key, "a number", Value::as_f64)?.map_or(default, |number| number as f32))
    }

    fn numbers<const N: usize>(&self, key: &str) -> Result<Option<[f32; N]>> {
        self.get(key, &format!("{N} numbers"), |value| {
            let all = value.as_array()?.iter().map(|item| Some(item.as_f64()? as f32));
            all.collect::<Option<Vec<_>>>()?.try_into().ok()
        })
    }

    fn flag(&self, key: &str, default: bool) -> Result<bool> {
        Ok(self.get(key, "true or false", Value::as_bool)?.unwrap_or(default))
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        self.get(key, "a string", |value| value.as_str().map(String::from))
    }

    /// With `$asset` it has been loaded with the scene, and this finds it at once.
    fn file<T: Asset>(&self, assets: &Assets) -> Result<Option<Handle<T>>> {
        let path = self.1["$asset"].as_str().map(String::from).or(self.text("file")?);
        Ok(path.map(|path| assets.load(&path)))
    }

    fn required_file<T: Asset>(&self, assets: &Assets) -> Result<Handle<T>> {
        self.file(assets)?.ok_or_else(|| {
            Error::malformed(format_args!("{} needs \"$asset\" or \"file\"", self.0))
        })
    }

    fn widget(&self, kind: Kind, size: Option<[f32; 2]>, color: [f32; 4]) -> Result<Component> {
        let rgb = self.numbers::<3>("color").map(|rgb| rgb.map(|[r, g, b]| [r, g, b, 1.0]));
        Ok(Component::Widget(Widget {
            kind,
            anchor: self.numbers("anchor")?.unwrap_or([0.5; 2]),
            offset: self.numbers("offset")?.unwrap_or_default(),
            size: self.numbers("size")?.or(size),
            color: rgb.or_else(|_| self.numbers("color"))?.unwrap_or(color),
            text: self.text("text")?.unwrap_or_default(),
            value: self.number("value", 0.0)?,
        }))
    }
}

impl Component {
    /// `None` for one that the player does not know.
    pub(crate) fn read(name: &str, value: &Value, assets: &Assets) -> Result<Option<Self>> {
        let fields = Fields(name, value);
        Ok(Some(match name {
            "Camera" => Self::Camera(Camera {
                fov: fields.number("fov", 50.0)?.clamp(1.0, 179.0).to_radians(),
                near: fields.number("near", 0.1)?.max(1e-6),
                look_at: fields.numbers("look_at")?.map(Vec3::from),
            }),
            "Sun" => Self::Sun(Sun {
                direction: fields
                    .numbers("direction")?
                    .map_or(Sun::default().direction, Vec3::from),
                color: fields.numbers("color")?.map_or(Sun::default().color, Vec3::from),
            }),
            "Spin" => Self::Spin(fields.number("degrees_per_second", 60.0)?.to_radians()),
            "Script" => Self::Script(fields.required_file(assets)?, value.clone()),
            "Sound" => Self::Sound(Sound {
                clip: match fields.flag("stream", false)? {
                    true => Clip::Streamed(fields.required_file(assets)?),
                    false => Clip::Whole(fields.required_file(assets)?),
                },
                looped: fields.flag("loop", false)?,
                volume: fields.number("volume", 1.0)?,
                wants_to_play: fields.flag("autoplay", true)?,
            }),
            "Text" => {
                let font_size = fields.number("font_size", 24.0)?.clamp(1.0, 200.0);
                fields.widget(Kind::Text { font_size }, None, [1.0; 4])?
            }
            "Image" => fields.widget(Kind::Image(fields.file(assets)?), None, [1.0; 4])?,
            "Button" => fields.widget(
                Kind::Button { key: fields.text("key")?, scene: fields.text("scene")? },
                Some([260.0, 56.0]),
                [0.1, 0.25, 0.4, 1.0],
            )?,
            "Bar" => {
                let bind = fields.get("bind", "\"progress\"", |bind| {
                    (bind.as_str()? == "progress").then_some(())
                })?;
                fields.widget(
                    Kind::Bar { is_bound: bind.is_some() },
                    Some([480.0, 14.0]),
                    [1.0, 0.75, 0.25, 1.0],
                )?
            }
            _ => return Ok(None),
        }))
    }
}
