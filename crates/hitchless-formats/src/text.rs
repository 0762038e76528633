//! Text as editors really save it.

use std::borrow::Cow;

use hitchless_core::Error;

/// Gives `error` the line and column of the byte `offset` in `text`.
pub fn locate(error: Error, text: &str, offset: usize) -> Error {
    let before = text.get(..offset).unwrap_or(text);
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    error.at(before.matches('\n').count() as u32 + 1, column as u32 + 1)
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Text without a mark is taken to
/// begin with an ASCII character, as JSON does. What is invalid becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = bytes.as_chunks().0.iter().copied().map(unit);
        char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=127, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, 0, ..] => utf16(bytes, u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
            // The strict check is many times faster than the forgiving one.
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
        }
    }
}
