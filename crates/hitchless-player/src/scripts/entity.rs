//! An entity as a script sees it.

use std::cell::RefCell;
use std::rc::Rc;

use glam::Vec3;
use hitchless::scene::EntityId;
use hitchless::scene::notation::{self, ColorUse};
use hitchless_lua::mlua::prelude::*;
use hitchless_lua::{Bindings, refuse_other_fields};

use crate::components::{Component, Kind, Widget};
use crate::stage::{Entity, Stage};

const PROPERTIES: [&str; 10] = [
    "name", "position", "rotation", "scale", "visible", "alpha", "text", "value", "color", "offset",
];

/// What a property must be, and how to make that of a script's value.
type Form<T> = (&'static str, fn(&Lua, LuaValue) -> Option<T>);

fn plain<T: FromLua>(lua: &Lua, value: LuaValue) -> Option<T> {
    T::from_lua(value, lua).ok()
}

/// One number, or a list of them.
fn numbers(lua: &Lua, value: LuaValue) -> Option<Vec<f32>> {
    if value.is_table() { plain(lua, value) } else { Some(vec![plain(lua, value)?]) }
}

fn color(lua: &Lua, value: LuaValue) -> Option<[f32; 4]> {
    match value.as_string() {
        Some(text) => notation::hex_color(&text.to_string_lossy(), ColorUse::Screen),
        None => notation::color(&numbers(lua, value)?),
    }
}

fn convert<T>(lua: &Lua, name: &str, (expected, make): Form<T>, value: LuaValue) -> LuaResult<T> {
    make(lua, value).ok_or_else(|| LuaError::runtime(format_args!("{name} must be {expected}")))
}

#[derive(Clone)]
pub(super) struct EntityRef {
    pub(super) id: EntityId,
    pub(super) stage: Rc<RefCell<Stage>>,
    pub(super) bindings: std::rc::Weak<Bindings>,
}

impl EntityRef {
    fn with_cast<T>(&self, act: impl FnOnce(&mut crate::stage::Cast) -> T) -> LuaResult<T> {
        let mut stage = self.stage.borrow_mut();
        stage
            .shown
            .get_mut(&self.id.group)
            .map(act)
            .ok_or_else(|| LuaError::runtime("this entity is gone"))
    }

    fn change(&self, act: impl FnOnce(&mut Entity)) -> LuaResult<()> {
        self.with_cast(|cast| {
            act(&mut cast.entities[self.id.index as usize]);
            cast.propagate(self.id.index);
        })
    }

    fn add_field<T: IntoLua + Clone + 'static>(
        fields: &mut impl LuaUserDataFields<Self>,
        name: &'static str,
        form: Form<T>,
        of: fn(&mut Entity) -> &mut T,
    ) {
        fields.add_field_method_get(name, move |_, it| {
            it.with_cast(|cast| of(&mut cast.entities[it.id.index as usize]).clone())
        });
        fields.add_field_method_set(name, move |lua, it, value| {
            let value = convert(lua, name, form, value)?;
            it.change(|entity| *of(entity) = value)
        });
    }

    /// `of` gives the field in the widgets that have it.
    fn add_ui_field<T: IntoLua + Clone + 'static>(
        fields: &mut impl LuaUserDataFields<Self>,
        name: &'static str,
        form: Form<T>,
        of: fn(&mut Widget) -> Option<&mut T>,
    ) {
        let access = move |it: &Self, value: Option<T>| {
            let found = it.with_cast(|cast| {
                let field =
                    cast.components_of(it.id.index).find_map(|component| match component {
                        Component::Widget(widget) => of(widget),
                        _ => None,
                    })?;
                *field = value.unwrap_or_else(|| field.clone());
                Some(field.clone())
            });
            found?.ok_or_else(|| {
                LuaError::runtime(format_args!("this entity has no UI with a {name}"))
            })
        };
        fields.add_field_method_get(name, move |_, it| access(it, None));
        fields.add_field_method_set(name, move |lua, it, value| {
            access(it, Some(convert(lua, name, form, value)?)).map(drop)
        });
    }
}

impl LuaUserData for EntityRef {
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {
        Self::add_field(fields, "name", ("text", plain), |entity| &mut entity.name);
        Self::add_field(fields, "position", ("three numbers", plain), |entity| {
            &mut entity.transform.position
        });
        Self::add_field(
            fields,
            "rotation",
            (notation::A_ROTATION, |lua, it| notation::rotation(&numbers(lua, it)?)),
            |entity| &mut entity.transform.rotation,
        );
        Self::add_field(
            fields,
            "scale",
            (notation::A_SCALE, |lua, it| notation::scale(&numbers(lua, it)?)),
            |entity| &mut entity.transform.scale,
        );
        Self::add_field(fields, "visible", ("true or false", plain), |entity| &mut entity.visible);
        Self::add_field(fields, "alpha", ("a number", plain), |entity| &mut entity.alpha);
        Self::add_ui_field(fields, "text", ("text", plain), |it| {
            matches!(it.kind, Kind::Text { .. } | Kind::Button { .. }).then_some(&mut it.text)
        });
        Self::add_ui_field(fields, "value", ("a number", plain), |it| {
            matches!(it.kind, Kind::Bar { .. }).then_some(&mut it.value)
        });
        Self::add_ui_field(fields, "color", (notation::A_COLOR, color), |it| Some(&mut it.color));
        Self::add_ui_field(fields, "offset", ("two numbers", plain), |it| Some(&mut it.offset));
        fields.add_field_method_get("sceneLoader", |_, it| {
            it.bindings.upgrade().map(|all| all.scene_loader(it.id)).transpose()
        });
    }

    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {
        refuse_other_fields(methods, "an entity", &PROPERTIES);
        methods.add_method("find", |_, it, name: Box<str>| {
            let index =
                it.with_cast(|cast| cast.entities.iter().position(|entity| entity.name == name))?;
            Ok(index
                .map(|index| Self { id: EntityId { index: index as u32, ..it.id }, ..it.clone() }))
        });
        methods.add_method("lookAt", |_, it, target: [f32; 3]| {
            it.change(|entity| {
                entity.transform.rotation =
                    crate::render::facing(entity.transform.position.into(), Vec3::from(target))
                        .to_array()
            })
        });
        methods.add_method("play", |_, it, ()| {
            it.with_cast(|cast| {
                for component in cast.components_of(it.id.index) {
                    if let Component::Sound(sound) = component {
                        sound.wants_to_play = true;
                    }
                }
            })
        });
    }
}
