//! The components that the player knows, as it reads them from a scene file.

use glam::Vec3;
use hitchless::kira_0_12::KiraSound;
use hitchless::scene::Components;
use hitchless::{AnyHandle, Asset, Assets, Handle, Music, Texture, Value};

use crate::script_file::Script;

/// The declarations of the player's components.
pub fn components() -> Components {
    Components::from_toml(include_str!("components.toml"))
        .expect("every run of the player reads this file")
}

/// Starts loading the file of one of those as the player does, for a check.
pub fn load_file_of(name: &str, value: &Value, assets: &Assets) -> Option<AnyHandle> {
    match Component::read(name, value, assets)? {
        Component::Script(file, _) => Some(file.into()),
        Component::Sound(Sound { clip: Clip::Whole(file), .. }) => Some(file.into()),
        Component::Sound(Sound { clip: Clip::Streamed(file), .. }) => Some(file.into()),
        Component::Widget(Widget { kind: Kind::Image(file), .. }) => file.map(AnyHandle::from),
        _ => None,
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

/// A component that has been checked against [`components`], and so has its defaults.
struct Fields<'a>(&'a Value);

impl Fields<'_> {
    fn number(&self, key: &str) -> f32 {
        self.0[key].as_f64().unwrap_or_default() as f32
    }

    fn numbers<const N: usize>(&self, key: &str) -> Option<[f32; N]> {
        let all = self.0[key].as_array()?.first_chunk::<N>()?;
        Some(all.each_ref().map(|item| item.as_f64().unwrap_or_default() as f32))
    }

    fn flag(&self, key: &str) -> bool {
        self.0[key].as_bool() == Some(true)
    }

    fn text(&self, key: &str) -> Option<String> {
        self.0[key].as_str().map(String::from)
    }

    /// With `$asset` it has been loaded with the scene, and this finds it at once.
    fn file<T: Asset>(&self, assets: &Assets) -> Option<Handle<T>> {
        Some(assets.load(self.0["$asset"].as_str().or(self.0["file"].as_str())?))
    }

    fn widget(&self, kind: Kind) -> Option<Component> {
        Some(Component::Widget(Widget {
            kind,
            anchor: self.numbers("anchor")?,
            offset: self.numbers("offset")?,
            size: self.numbers("size"),
            color: self.numbers("color")?,
            text: self.text("text").unwrap_or_default(),
            value: self.number("value"),
        }))
    }
}

impl Component {
    /// `None` for one that the player does not know.
    pub(crate) fn read(name: &str, value: &Value, assets: &Assets) -> Option<Self> {
        let fields = Fields(value);
        match name {
            "Camera" => Some(Self::Camera(Camera {
                fov: fields.number("fov").clamp(1.0, 179.0).to_radians(),
                near: fields.number("near").max(1e-6),
                look_at: fields.numbers("look_at").map(Vec3::from),
            })),
            "Sun" => Some(Self::Sun(Sun {
                direction: fields.numbers("direction").map_or(Sun::default().direction, Vec3::from),
                color: fields.numbers("color").map_or(Sun::default().color, Vec3::from),
            })),
            "Spin" => Some(Self::Spin(fields.number("degrees_per_second").to_radians())),
            "Script" => Some(Self::Script(fields.file(assets)?, value.clone())),
            "Sound" => Some(Self::Sound(Sound {
                clip: match fields.flag("stream") {
                    true => Clip::Streamed(fields.file(assets)?),
                    false => Clip::Whole(fields.file(assets)?),
                },
                looped: fields.flag("loop"),
                volume: fields.number("volume"),
                wants_to_play: fields.flag("autoplay"),
            })),
            "Text" => fields
                .widget(Kind::Text { font_size: fields.number("font_size").clamp(1.0, 200.0) }),
            "Image" => fields.widget(Kind::Image(fields.file(assets))),
            "Button" => {
                fields.widget(Kind::Button { key: fields.text("key"), scene: fields.text("scene") })
            }
            "Bar" => fields.widget(Kind::Bar { is_bound: fields.text("bind").is_some() }),
            _ => None,
        }
    }
}
