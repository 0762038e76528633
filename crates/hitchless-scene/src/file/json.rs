//! Reads JSON with comments and trailing commas a token at a time, so that a caller can pause
//! between entities and knows the line and column of each.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use hitchless_core::__private::did_you_mean;
use hitchless_core::{AssetPath, Bytes, Error, ErrorKind, LoadContext, Result};
use hitchless_formats::Value;

use super::review::warn_at;
use crate::data::Position;
use crate::notation::{self, ColorUse};

/// The version of the file formats that this build writes about and reads.
const VERSION: f64 = 1.0;
/// How deep a component's value may nest.
const DEEPEST_VALUE: u32 = 256;

/// The text of the loader's file.
pub(super) async fn decode<'a>(ctx: &LoadContext, bytes: &'a Bytes) -> Result<Cow<'a, str>> {
    ctx.indivisible(Duration::from_nanos(bytes.len() as u64 / 8)).await;
    hitchless_formats::text::decode_file(ctx, bytes)
}

pub(super) struct Reader<'a> {
    pub(super) ctx: &'a LoadContext,
    text: &'a str,
    at: usize,
    /// Where the last token began.
    token: usize,
    /// Whether a value has just ended, so that a comma must come before the next.
    after_value: bool,
    /// An offset whose position is known. Positions are asked for in order, so each is counted
    /// from the last.
    counted: Cell<(usize, Position)>,
    /// For each object that it is in, a bit for each of the known keys that it has met there.
    keys_met: Vec<u32>,
    /// If it is there, it gets the place of each key at the top of a value.
    pub(super) key_places: Option<BTreeMap<String, Position>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(ctx: &'a LoadContext, text: &'a str) -> Self {
        let counted = Cell::new((0, (1, 1)));
        Self {
            ctx,
            text,
            at: 0,
            token: 0,
            after_value: false,
            counted,
            keys_met: Vec::new(),
            key_places: None,
        }
    }

    pub(super) fn share_read(&self) -> f64 {
        self.at as f64 / self.text.len().max(1) as f64
    }

    /// Where the last token began.
    pub(super) fn position(&self) -> Position {
        let (from, (mut line, mut column)) = self.counted.get();
        let bytes = self.text.as_bytes();
        for at in from..self.token {
            match bytes[at] {
                b'\r' if bytes.get(at + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' => (line, column) = (line + 1, 1),
                0x80..0xc0 => {}
                _ => column += 1,
            }
        }
        self.counted.set((self.token, (line, column)));
        (line, column)
    }

    pub(super) fn error(&self, kind: ErrorKind, cause: impl Display) -> Error {
        let (line, column) = self.position();
        Error::new(kind, cause).at(line, column)
    }

    /// Warns about the last token.
    pub(super) fn warn(&self, message: impl Display) {
        warn_at(self.ctx, Some(self.position()), message);
    }

    pub(super) fn warn_of_repeat(&self, key: &str) {
        self.warn(format_args!("the key \"{key}\" is given twice"));
    }

    fn cut_off(&self, inside: &str) -> Error {
        self.error(ErrorKind::CutOff, format_args!("the file is cut off: it ends {inside}"))
    }

    fn expected(&self, what: &str) -> Error {
        let rest = &self.text[self.token..];
        if rest.len() < 6 && !rest.contains(['}', ']']) {
            return self.cut_off(&format!("where {what} should be"));
        }
        let found: String = rest.chars().take_while(|c| !c.is_whitespace()).take(16).collect();
        self.error(ErrorKind::Malformed, format_args!("expected {what}, found `{found}`"))
    }

    /// Moves to the next token, and returns its first byte; 0 at the end.
    fn peek(&mut self) -> Result<u8> {
        loop {
            self.token = self.at;
            match &self.text.as_bytes()[self.at..] {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.at += 1,
                [b'/', b'/', rest @ ..] => {
                    self.at += 2 + rest.iter().take_while(|b| !b"\r\n".contains(b)).count()
                }
                [b'/', b'*', ..] => {
                    self.at += 4 + self.text[self.at + 2..]
                        .find("*/")
                        .ok_or_else(|| self.cut_off("inside this comment"))?;
                }
                rest => return Ok(rest.first().copied().unwrap_or(0)),
            }
        }
    }

    fn take(&mut self, byte: u8) -> Result<bool> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    /// Enters an object (`{`) or a list (`[`).
    pub(super) fn open(&mut self, bracket: u8) -> Result<()> {
        self.after_value = false;
        if bracket == b'{' {
            self.keys_met.push(0);
        }
        let what = if bracket == b'{' { "an object" } else { "a list" };
        self.take(bracket)?.then_some(()).ok_or_else(|| self.expected(what))
    }

    fn more(&mut self, closing: u8) -> Result<bool> {
        let separated = !self.after_value || self.take(b',')?;
        self.after_value = self.take(closing)?;
        if !self.after_value && !separated {
            return Err(self.expected(if closing == b'}' { "`,` or `}`" } else { "`,` or `]`" }));
        }
        Ok(!self.after_value)
    }

    /// Whether the list has another item. If not, it is left.
    pub(super) fn item(&mut self) -> Result<bool> {
        self.more(b']')
    }

    /// The object's next key, with the reader before its value. If there is none, it is left.
    fn any_key(&mut self) -> Result<Option<Cow<'a, str>>> {
        if !self.more(b'}')? {
            self.keys_met.pop();
            return Ok(None);
        }
        let (key, start) = (self.quoted("a key in double quotes")?, self.token);
        self.take(b':')?.then_some(()).ok_or_else(|| self.expected("`:`"))?;
        self.token = start;
        Ok(Some(key))
    }

    /// The object's next key that is one of `known`, of which there are at most 32, and not null. Others are skipped with a warning.
    pub(super) fn key(&mut self, known: &[&'static str]) -> Result<Option<&'static str>> {
        while let Some(key) = self.any_key()? {
            if let Some(index) = known.iter().position(|known| *known == key) {
                if let Some(met) = self.keys_met.last_mut()
                    && std::mem::replace(met, *met | 1 << index) & 1 << index != 0
                {
                    self.warn_of_repeat(&key);
                }
                if self.peek()? != b'n' {
                    return Ok(Some(known[index]));
                }
            } else if key != "$schema" {
                let hint = did_you_mean(&key, known.iter().copied());
                self.warn(format_args!("unknown key \"{key}\"{hint}"));
            }
            self.value(&mut |_, path| path)?;
        }
        Ok(None)
    }

    fn quoted(&mut self, what: &str) -> Result<Cow<'a, str>> {
        self.take(b'"')?.then_some(()).ok_or_else(|| self.expected(what))?;
        let mut escaped = false;
        loop {
            match self.text.as_bytes().get(self.at) {
                None => return Err(self.cut_off("inside this text")),
                Some(b'"') => break,
                Some(b'\\') => (escaped, self.at) = (true, self.at + 2),
                Some(b'\r' | b'\n') => {
                    return Err(self.error(ErrorKind::Malformed, "this text has no closing quote"));
                }
                Some(_) => self.at += 1,
            }
        }
        self.at += 1;
        self.after_value = true;
        if !escaped {
            return Ok(self.text[self.token + 1..self.at - 1].into());
        }
        let cause = "this text has a bad escape; write a backslash as \\\\, or use / in paths";
        let unescaped = serde_json::from_str::<String>(&self.text[self.token..self.at]);
        unescaped.map(Cow::Owned).map_err(|_| self.error(ErrorKind::Malformed, cause))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        self.quoted("text in double quotes")
    }

    /// A path, made to start at the root.
    pub(super) fn path(&mut self) -> Result<String> {
        self.string().map(|path| self.rooted(&path))
    }

    fn rooted(&self, path: &str) -> String {
        let beside = ["./", "../", ".\\", "..\\"].iter().any(|start| path.starts_with(start));
        let path = if beside { self.ctx.path().sibling(path) } else { path.to_owned() };
        // One that is refused is left for its load to report.
        AssetPath::new(&path).map_or(path, |normal| normal.as_str().to_owned())
    }

    /// A number or a keyword.
    fn word<T>(&mut self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.peek()?;
        let rest = &self.text[self.at..];
        let len = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        if len == rest.len() {
            return Err(self.cut_off(&format!("where {what} should be")));
        }
        let value = parse(&rest[..len]).ok_or_else(|| self.expected(what))?;
        (self.at, self.after_value) = (self.at + len, true);
        Ok(value)
    }

    pub(super) fn number(&mut self) -> Result<f32> {
        self.word("a number", |word| word.parse().ok().filter(|number: &f32| number.is_finite()))
    }

    pub(super) fn boolean(&mut self) -> Result<bool> {
        self.word("true or false", |word| word.parse().ok())
    }

    /// A list of up to four numbers, as what `convert` makes of them. It is the last token afterwards.
    fn list_of_numbers<T>(
        &mut self,
        what: impl Display,
        convert: impl FnOnce(&[f32]) -> Option<T>,
    ) -> Result<T> {
        if self.peek()? != b'[' {
            return Err(self.expected(&what.to_string()));
        }
        self.open(b'[')?;
        let (start, mut numbers, mut count) = (self.token, [0.0; 4], 0);
        while self.item()? {
            numbers[count.min(3)] = self.number()?;
            count += 1;
        }
        self.token = start;
        numbers.get(..count).and_then(convert).ok_or_else(|| {
            self.error(ErrorKind::Malformed, format_args!("expected {what}, found {count}"))
        })
    }

    pub(super) fn numbers<const N: usize>(&mut self) -> Result<[f32; N]> {
        self.list_of_numbers(format_args!("{N} numbers"), |numbers| numbers.try_into().ok())
    }

    pub(super) fn color(&mut self, usage: ColorUse) -> Result<[f32; 4]> {
        if self.peek()? == b'"' {
            let color = notation::hex_color(&self.string()?, usage);
            return color.ok_or_else(|| self.expected(notation::A_COLOR));
        }
        let color = self.list_of_numbers(notation::A_COLOR, notation::color)?;
        if let Some(doubt) = notation::doubt_color(color, usage) {
            self.warn(doubt);
        }
        Ok(color)
    }

    /// A colour whose alpha has no use.
    pub(super) fn opaque_color(&mut self, usage: ColorUse) -> Result<[f32; 3]> {
        self.color(usage).map(|[red, green, blue, _]| [red, green, blue])
    }

    pub(super) fn rotation(&mut self) -> Result<[f32; 4]> {
        let rotation = self.list_of_numbers(notation::A_ROTATION, notation::rotation)?;
        if let Some(doubt) = notation::doubt_rotation(rotation) {
            self.warn(doubt);
        }
        Ok(rotation)
    }

    pub(super) fn scale(&mut self) -> Result<[f32; 3]> {
        match self.peek()? {
            b'-' | b'.' | b'0'..=b'9' => Ok([self.number()?; 3]),
            _ => self.list_of_numbers(notation::A_SCALE, notation::scale),
        }
    }

    pub(super) fn version(&mut self) -> Result<()> {
        let version =
            self.word("a version number", |word| word.parse::<f64>().ok().filter(|v| *v >= 1.0))?;
        if version > VERSION {
            let cause = format!(
                "the file is of version {version}, and this build reads up to version {VERSION}"
            );
            return Err(self.error(ErrorKind::Unsupported, cause));
        }
        Ok(())
    }

    /// Any value. `asset` is given each `$asset` in it, from the root, and returns what to keep.
    pub(super) fn value(
        &mut self,
        asset: &mut dyn FnMut(Position, String) -> String,
    ) -> Result<Value> {
        self.nested_value(asset, 0)
    }

    fn nested_value(
        &mut self,
        asset: &mut dyn FnMut(Position, String) -> String,
        depth: u32,
    ) -> Result<Value> {
        let first = self.peek()?;
        if depth > DEEPEST_VALUE {
            return Err(self.error(
                ErrorKind::TooLarge,
                format_args!("a value nests past the limit of {DEEPEST_VALUE} levels"),
            ));
        }
        Ok(match first {
            b'"' => Value::String(self.string()?.into_owned()),
            b'[' => {
                self.open(b'[')?;
                let mut items = Vec::new();
                while self.item()? {
                    items.push(self.nested_value(asset, depth + 1)?);
                }
                Value::Array(items)
            }
            b'{' => {
                self.open(b'{')?;
                let mut members = BTreeMap::new();
                while let Some(key) = self.any_key()? {
                    if members.contains_key(&*key) {
                        self.warn_of_repeat(&key);
                    }
                    if cfg!(feature = "project") && depth == 0 && self.key_places.is_some() {
                        let position = self.position();
                        self.key_places.get_or_insert_default().insert(key.to_string(), position);
                    }
                    let value = if key == "$asset" {
                        self.path().map(|path| Value::String(asset(self.position(), path)))
                    } else {
                        self.nested_value(asset, depth + 1)
                    };
                    members.insert(key.into_owned(), value?);
                }
                Value::Object(members)
            }
            _ => self.word("a value", |word| match word {
                "null" => Some(Value::Null),
                "true" | "false" => Some(Value::Bool(word == "true")),
                _ if let Ok(whole) = word.parse::<i64>() => Some(whole.into()),
                _ if let Ok(whole) = word.parse::<u64>() => Some(whole.into()),
                _ => word.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Number),
            })?,
        })
    }

    /// The name of an object's next member, whatever it is.
    pub(super) fn member(&mut self) -> Result<Option<String>> {
        Ok(self.any_key()?.map(Cow::into_owned))
    }

    /// Refuses anything after the file's one object.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.peek()?;
        if self.at == self.text.len() {
            return Ok(());
        }
        Err(self.error(ErrorKind::Malformed, "there is more after the closing `}`"))
    }
}
