//! Writes values as bytes and reads them back, field after field, with no names.
//!
//! What is stored must open in every later release. So a type's order here is the format, and it does
//! not follow the type's definition by itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hitchless_core::{AssetId, Dependency, Error, LoadContext, Result, Texture};

use crate::Value;

/// No reader makes a deeper value.
const DEEPEST_VALUE: u32 = 260;

/// A value that has a cooked form.
pub trait Stored: Sized {
    /// Appends it.
    fn put(&self, out: &mut Encoder);
    /// Reads it.
    fn take(input: &mut Decoder<'_>) -> Result<Self>;

    /// Reads `len` of them.
    fn take_many(input: &mut Decoder<'_>, len: usize) -> Result<Vec<Self>> {
        (0..len).map(|_| Self::take(input)).collect()
    }
}

/// What is being written.
#[derive(Default)]
pub struct Encoder {
    /// The bytes so far.
    pub bytes: Vec<u8>,
    /// The number that stands for each texture.
    pub(super) textures: HashMap<AssetId, usize>,
}

/// What is left to read.
pub struct Decoder<'a> {
    rest: &'a [u8],
    /// What each number of a texture stands for.
    pub(super) textures: Vec<Dependency<Texture>>,
    depth: u32,
}

/// The error for a form that its chunks' hashes vouch for, and that is wrong all the same.
pub fn damaged() -> Error {
    Error::malformed("its cooked form is damaged")
}

impl<'a> Decoder<'a> {
    /// One for all of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, textures: Vec::new(), depth: 0 }
    }

    /// The next value.
    pub fn take<T: Stored>(&mut self) -> Result<T> {
        T::take(self)
    }

    /// The length of a list, each of whose items takes a byte or more.
    pub fn take_len(&mut self) -> Result<usize> {
        Some(self.take::<usize>()?).filter(|&len| len <= self.rest.len()).ok_or_else(damaged)
    }

    /// The next list, with a checkpoint after each item.
    pub async fn take_list<T: Stored>(&mut self, ctx: &LoadContext) -> Result<Vec<T>> {
        let len = self.take_len()?;
        let mut items = ctx.vec_with_capacity(len as u64).await?;
        for _ in 0..len {
            items.push(self.take()?);
            ctx.checkpoint().await;
        }
        Ok(items)
    }

    /// The next text, in place.
    pub fn take_str(&mut self) -> Result<&'a str> {
        let len = self.take()?;
        str::from_utf8(self.bytes(len)?).map_err(|_| damaged())
    }

    fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(damaged)
    }
}

/// Stores a struct as these fields in this order. It does not compile if one is left out. Those after a
/// semicolon are not stored, and get their defaults.
#[doc(hidden)]
#[macro_export]
macro_rules! __stored_struct {
    ($name:ident { $($field:ident),* $(; $($skipped:ident),*)? }) => {
        impl $crate::cooked::codec::Stored for $name {
            fn put(&self, out: &mut $crate::cooked::codec::Encoder) {
                $($crate::cooked::codec::Stored::put(&self.$field, out);)*
            }

            fn take(input: &mut $crate::cooked::codec::Decoder<'_>) -> hitchless_core::Result<Self> {
                Ok(Self { $($field: input.take()?,)* $($($skipped: Default::default(),)*)? })
            }
        }
    };
}

/// Stores an enum as the byte given for its variant, and then that variant's fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __stored_enum {
    ($name:ident { $($tag:literal => $variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* $(,)? }) => {
        impl $crate::cooked::codec::Stored for $name {
            fn put(&self, out: &mut $crate::cooked::codec::Encoder) {
                #[allow(unreachable_patterns, reason = "an enum of another crate may grow")]
                match self {
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        out.bytes.push($tag);
                        $($($crate::cooked::codec::Stored::put($item, out);)*)?
                        $($($crate::cooked::codec::Stored::put($field, out);)*)?
                    })*
                    _ => unreachable!("a variant of {} has no cooked form", stringify!($name)),
                }
            }

            fn take(input: &mut $crate::cooked::codec::Decoder<'_>) -> hitchless_core::Result<Self> {
                match input.take::<u8>()? {
                    $($tag => {
                        $($(let $item = input.take()?;)*)?
                        $($(let $field = input.take()?;)*)?
                        Ok(Self::$variant $(($($item),*))? $({ $($field),* })?)
                    })*
                    _ => Err($crate::cooked::codec::damaged()),
                }
            }
        }
    };
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Stored for $number {
            fn put(&self, out: &mut Encoder) {
                out.bytes.extend(self.to_le_bytes());
            }

            fn take(input: &mut Decoder<'_>) -> Result<Self> {
                Ok(Self::from_le_bytes(input.bytes(size_of::<Self>())?.try_into().map_err(|_| damaged())?))
            }

            fn take_many(input: &mut Decoder<'_>, len: usize) -> Result<Vec<Self>> {
                let bytes = input.bytes(len.saturating_mul(size_of::<Self>()))?;
                Ok(bytes.as_chunks().0.iter().map(|&bytes| Self::from_le_bytes(bytes)).collect())
            }
        }
    )*};
}

numbers!(u8, u32, u64, i64, f32, f64);

/// A length or an index, in 32 bits.
impl Stored for usize {
    fn put(&self, out: &mut Encoder) {
        u32::try_from(*self).unwrap_or(u32::MAX).put(out);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        Ok(input.take::<u32>()? as Self)
    }
}

impl Stored for bool {
    fn put(&self, out: &mut Encoder) {
        out.bytes.push(u8::from(*self));
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        Ok(input.take::<u8>()? != 0)
    }
}

impl Encoder {
    /// Appends a text.
    pub fn put_str(&mut self, text: &str) {
        text.len().put(self);
        self.bytes.extend(text.as_bytes());
    }

    /// Appends a list.
    pub fn put_list<T: Stored>(&mut self, items: &[T]) {
        items.len().put(self);
        items.iter().for_each(|item| item.put(self));
    }
}

impl Stored for String {
    fn put(&self, out: &mut Encoder) {
        out.put_str(self);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        input.take_str().map(Self::from)
    }
}

impl Stored for Arc<str> {
    fn put(&self, out: &mut Encoder) {
        out.put_str(self);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        input.take_str().map(Self::from)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, out: &mut Encoder) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        input.take::<bool>()?.then(|| input.take()).transpose()
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, out: &mut Encoder) {
        out.put_list(self);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        let len = input.take_len()?;
        T::take_many(input, len)
    }
}

impl<T: Stored> Stored for Arc<Vec<T>> {
    fn put(&self, out: &mut Encoder) {
        out.put_list(self);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        input.take().map(Self::new)
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn put(&self, out: &mut Encoder) {
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        let items = [(); N].map(|()| T::take(input).ok());
        items
            .iter()
            .all(Option::is_some)
            .then(|| items.map(|item| item.expect("all are there")))
            .ok_or_else(damaged)
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn put(&self, out: &mut Encoder) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        Ok((input.take()?, input.take()?))
    }
}

impl<K: Stored + Ord, V: Stored> Stored for BTreeMap<K, V> {
    fn put(&self, out: &mut Encoder) {
        self.len().put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        // Collecting would sort what is sorted, with 6 KB of code for each type of map.
        let mut map = Self::new();
        for _ in 0..input.take_len()? {
            map.insert(input.take()?, input.take()?);
        }
        Ok(map)
    }
}

impl Stored for Value {
    fn put(&self, out: &mut Encoder) {
        fn tagged(tag: u8, value: &impl Stored, out: &mut Encoder) {
            tag.put(out);
            value.put(out);
        }
        match self {
            Self::Null => 0_u8.put(out),
            Self::Bool(value) => tagged(1, value, out),
            Self::Number(value) => tagged(2, value, out),
            Self::LargeInteger(value) => tagged(3, value, out),
            Self::LargeUnsigned(value) => tagged(4, value, out),
            Self::String(value) => tagged(5, value, out),
            Self::Array(value) => tagged(6, value, out),
            Self::Object(value) => tagged(7, value, out),
        }
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        input.depth += 1;
        let value = match input.take::<u8>()? {
            _ if input.depth > DEEPEST_VALUE => return Err(damaged()),
            0 => Self::Null,
            1 => Self::Bool(input.take()?),
            2 => Self::Number(input.take()?),
            3 => Self::LargeInteger(input.take()?),
            4 => Self::LargeUnsigned(input.take()?),
            5 => Self::String(input.take()?),
            6 => Self::Array(input.take()?),
            7 => Self::Object(input.take()?),
            _ => return Err(damaged()),
        };
        input.depth -= 1;
        Ok(value)
    }
}

impl Stored for Dependency<Texture> {
    fn put(&self, out: &mut Encoder) {
        let number = out.textures.get(&self.id()).copied();
        number.unwrap_or(usize::MAX).put(out);
    }

    fn take(input: &mut Decoder<'_>) -> Result<Self> {
        let number: usize = input.take()?;
        input.textures.get(number).cloned().ok_or_else(damaged)
    }
}
