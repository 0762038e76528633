//! Stores the components of a scene's entities compactly.
//!
//! A `BTreeMap` with one member takes over 600 bytes, so components are kept as a flat list of tokens,
//! and become a map only while their entity is handed to the host.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hitchless_formats::Value;

/// An entity's components by name, or the members of an object.
pub(crate) type Members = BTreeMap<String, Value>;

/// Components past these sizes stay a map, which is lent as it is. So handing an entity to the host
/// takes a bounded time, and packing and unpacking recurse to a bounded depth.
const MOST_TOKENS: usize = 256;
const MOST_TEXT: usize = 4096;

/// Where in a [`ComponentStore`] one entity's components are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stored {
    #[default]
    Nothing,
    /// The index of a [`Token::Object`].
    Packed(u32),
    /// The index of a map.
    Whole(u32),
}

#[derive(Clone, Copy, Debug)]
enum Token {
    Null,
    Bool(bool),
    Number(f64),
    LargeInteger(i64),
    LargeUnsigned(u64),
    /// A range of the store's text.
    Text(u32, u32),
    /// This many values follow.
    Array(u32),
    /// This many members follow, each as a text and a value.
    Object(u32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ComponentStore {
    tokens: Vec<Token>,
    text: String,
    maps: Vec<Members>,
    /// What `maps` point to.
    map_bytes: usize,
}

impl ComponentStore {
    /// Adds `members` to what an entity has at `stored`, and returns where all of it is now.
    pub(crate) fn add(&mut self, stored: Stored, members: Members) -> Stored {
        let index = match stored {
            _ if members.is_empty() => return stored,
            Stored::Nothing => match self.pack(&members) {
                Some(first) => return Stored::Packed(first),
                None => self.push_map(Members::new()),
            },
            Stored::Packed(_) => self.push_map(self.get(stored).into_owned()),
            Stored::Whole(index) => index,
        };
        self.map_bytes += heap_bytes(&members);
        self.maps[index as usize].extend(members);
        Stored::Whole(index)
    }

    pub(crate) fn get(&self, stored: Stored) -> Cow<'_, Members> {
        match stored {
            Stored::Nothing => Cow::Owned(Members::new()),
            Stored::Packed(first) => match self.unpack(&mut (first as usize)) {
                Value::Object(members) => Cow::Owned(members),
                _ => unreachable!("packed components begin with an object"),
            },
            Stored::Whole(index) => Cow::Borrowed(&self.maps[index as usize]),
        }
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.tokens.shrink_to_fit();
        self.text.shrink_to_fit();
        self.maps.shrink_to_fit();
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        vec_bytes(&self.tokens) + self.text.capacity() + vec_bytes(&self.maps) + self.map_bytes
    }

    fn push_map(&mut self, members: Members) -> u32 {
        self.map_bytes += heap_bytes(&members);
        self.maps.push(members);
        self.maps.len() as u32 - 1
    }

    /// Returns the index of the first token. If `members` are too large, nothing is added.
    fn pack(&mut self, members: &Members) -> Option<u32> {
        let first_token = self.tokens.len();
        let first_byte = self.text.len();
        let index = u32::try_from(first_token).ok()?;
        let mut packer = Packer { store: self, first_token, first_byte };
        if packer.members(members).is_none() {
            self.tokens.truncate(first_token);
            self.text.truncate(first_byte);
            return None;
        }
        Some(index)
    }

    /// Reads the value that begins at the token `next`, and moves `next` past it.
    fn unpack(&self, next: &mut usize) -> Value {
        let token = self.tokens[*next];
        *next += 1;
        match token {
            Token::Null => Value::Null,
            Token::Bool(value) => Value::Bool(value),
            Token::Number(number) => Value::Number(number),
            Token::LargeInteger(whole) => Value::LargeInteger(whole),
            Token::LargeUnsigned(whole) => Value::LargeUnsigned(whole),
            Token::Text(start, end) => {
                Value::String(self.text[start as usize..end as usize].into())
            }
            Token::Array(len) => Value::Array((0..len).map(|_| self.unpack(next)).collect()),
            Token::Object(len) => {
                let mut members = Members::new();
                for _ in 0..len {
                    let Value::String(key) = self.unpack(next) else {
                        unreachable!("a member begins with its key")
                    };
                    members.insert(key, self.unpack(next));
                }
                Value::Object(members)
            }
        }
    }
}

/// Appends one entity's tokens. Each method gives `None` once they are too many.
struct Packer<'a> {
    store: &'a mut ComponentStore,
    first_token: usize,
    first_byte: usize,
}

impl Packer<'_> {
    fn token(&mut self, token: Token) -> Option<()> {
        self.store.tokens.push(token);
        (self.store.tokens.len() - self.first_token <= MOST_TOKENS).then_some(())
    }

    fn text(&mut self, text: &str) -> Option<()> {
        let start = self.store.text.len();
        let end = start + text.len();
        if end - self.first_byte > MOST_TEXT {
            return None;
        }
        self.store.text.push_str(text);
        self.token(Token::Text(start.try_into().ok()?, end.try_into().ok()?))
    }

    fn members(&mut self, members: &Members) -> Option<()> {
        self.token(Token::Object(members.len().try_into().ok()?))?;
        for (key, value) in members {
            self.text(key)?;
            self.value(value)?;
        }
        Some(())
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        match value {
            Value::Null => self.token(Token::Null),
            Value::Bool(value) => self.token(Token::Bool(*value)),
            Value::Number(number) => self.token(Token::Number(*number)),
            Value::LargeInteger(whole) => self.token(Token::LargeInteger(*whole)),
            Value::LargeUnsigned(whole) => self.token(Token::LargeUnsigned(*whole)),
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                self.token(Token::Array(items.len().try_into().ok()?))?;
                items.iter().try_for_each(|item| self.value(item))
            }
            Value::Object(members) => self.members(members),
            _ => None,
        }
    }
}

/// The size of a vector's own buffer.
pub(crate) fn vec_bytes<T>(vec: &Vec<T>) -> usize {
    vec.capacity() * size_of::<T>()
}

/// An estimate of a `BTreeMap`'s own nodes, which have room for 11 members and hold at least 6 once
/// there are several.
pub(crate) fn btree_bytes<K, V>(map: &BTreeMap<K, V>) -> usize {
    let nodes = if map.len() <= 11 { map.len().min(1) } else { map.len().div_ceil(6) };
    nodes * (16 + 11 * (size_of::<K>() + size_of::<V>()))
}

/// All that `members` point to, at any depth.
fn heap_bytes(members: &Members) -> usize {
    let own = |members: &Members| {
        btree_bytes(members) + members.keys().map(String::capacity).sum::<usize>()
    };
    let mut bytes = own(members);
    let mut open: Vec<&Value> = members.values().collect();
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) => bytes += text.capacity(),
            Value::Array(items) => {
                bytes += vec_bytes(items);
                open.extend(items);
            }
            Value::Object(members) => {
                bytes += own(members);
                open.extend(members.values());
            }
            _ => {}
        }
    }
    bytes
}
