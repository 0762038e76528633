//! Takes a call's arguments, and words what goes wrong in it.

use std::fmt::Display;

use hitchless::__private::did_you_mean;
use mlua::{Error, Lua, MetaMethod, MultiValue, Result, UserDataMethods, Value};

/// The registry's key for the method `wait`.
pub(crate) const WAIT: &str = "hitchless.wait";

/// An error of Lua in one line, which begins with the script's file and line where those are known.
pub fn describe(error: &Error) -> String {
    let text = match error {
        Error::CallbackError { cause, traceback } => {
            let is_script = |line: &&str| {
                line.contains(": in ")
                    && !["[C]", "hitchless:", "__mlua"].iter().any(|own| line.starts_with(own))
            };
            let place = traceback
                .lines()
                .map(str::trim)
                .find(is_script)
                .and_then(|line| line.split_once(": in "));
            return place.map_or_else(
                || describe(cause),
                |(place, _)| format!("{place}: {}", describe(cause)),
            );
        }
        Error::RuntimeError(text) | Error::SyntaxError { message: text, .. } => text.clone(),
        other => other.to_string(),
    };
    text.split("\nstack traceback:").next().unwrap_or_default().to_owned()
}

/// A type that an argument can have. Lua's own conversions, as of a string to a number, are not made.
pub(crate) trait Arg: Sized {
    const EXPECTED: &str;
    fn from(value: &Value) -> Option<Self>;
}

impl Arg for String {
    const EXPECTED: &str = "a string";
    fn from(value: &Value) -> Option<Self> {
        Some(value.as_string()?.to_string_lossy())
    }
}

impl Arg for bool {
    const EXPECTED: &str = "a boolean";
    fn from(value: &Value) -> Option<Self> {
        value.as_boolean()
    }
}

impl Arg for f64 {
    const EXPECTED: &str = "a number";
    fn from(value: &Value) -> Option<Self> {
        value.as_f64().or(value.as_i64().map(|whole| whole as Self))
    }
}

impl Arg for u64 {
    const EXPECTED: &str = "a whole number from 0";
    fn from(value: &Value) -> Option<Self> {
        let whole = <f64 as Arg>::from(value).filter(|n| *n >= 0.0 && n.fract() == 0.0)?;
        Some(value.as_u64().unwrap_or(whole as Self))
    }
}

impl Arg for mlua::Table {
    const EXPECTED: &str = "a table";
    fn from(value: &Value) -> Option<Self> {
        value.as_table().cloned()
    }
}

impl Arg for Vec<String> {
    const EXPECTED: &str = "a list of strings";
    fn from(value: &Value) -> Option<Self> {
        value.as_table()?.sequence_values().map(|item| <String as Arg>::from(&item.ok()?)).collect()
    }
}

impl<T: Arg> Arg for Option<T> {
    const EXPECTED: &str = T::EXPECTED;
    fn from(value: &Value) -> Option<Self> {
        if value.is_nil() { Some(None) } else { T::from(value).map(Some) }
    }
}

pub(crate) struct Args<'a> {
    call: &'a str,
    values: MultiValue,
}

impl<'a> Args<'a> {
    pub(crate) fn new(call: &'a str, values: MultiValue) -> Self {
        Self { call, values }
    }

    pub(crate) fn take<T: Arg>(&mut self, name: &str) -> Result<T> {
        let value = self.values.pop_front().unwrap_or(Value::Nil);
        self.convert(name, &value)
    }

    pub(crate) fn convert<T: Arg>(&self, name: &str, value: &Value) -> Result<T> {
        let found = || {
            <f64 as Arg>::from(value).map_or(value.type_name().into(), |number| number.to_string())
        };
        T::from(value)
            .ok_or_else(|| self.refuse(name, format_args!("{}, not {}", T::EXPECTED, found())))
    }

    /// Takes a string that is one of `choices`, in any letter case.
    pub(crate) fn choose<T: Copy>(
        &self,
        name: &str,
        text: &str,
        choices: &[(&str, T)],
    ) -> Result<T> {
        let found = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(text));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let all: Vec<_> = choices.iter().map(|(choice, _)| *choice).collect();
            self.refuse(name, format_args!("one of {}, not \"{text}\"", all.join(", ")))
        })
    }

    pub(crate) fn refuse(&self, name: &str, expected: impl Display) -> Error {
        Error::runtime(format_args!("{}: argument '{name}' must be {expected}", self.call))
    }
}

/// The value that is assigned to a field.
pub(crate) fn assigned<T: Arg>(field: &str, value: &Value) -> Result<T> {
    Args::new(field, MultiValue::new()).convert("value", value)
}

/// Makes it an error to set anything but the `settable` fields. That of mlua has no file and line.
pub fn refuse_other_fields<T>(
    methods: &mut impl UserDataMethods<T>,
    what: &'static str,
    settable: &'static [&'static str],
) {
    methods.add_meta_function(MetaMethod::NewIndex, move |_, (_, key): (Value, String)| {
        let hint = did_you_mean(&key, settable.iter().copied());
        Err::<(), _>(Error::runtime(format_args!("{what} has no {key} to set{hint}")))
    });
}

pub(crate) fn wait_method(lua: &Lua) -> Result<Value> {
    lua.named_registry_value(WAIT)
}
