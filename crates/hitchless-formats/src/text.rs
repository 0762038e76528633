//! Text as editors really save it.

use std::borrow::Cow;

use hitchless_core::{Error, LoadContext, Result};

/// Gives `error` the line and column of the byte `offset` in `text`.
pub fn locate(error: Error, text: &str, offset: usize) -> Error {
    let before = text.get(..offset).unwrap_or(text);
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    error.at(before.matches('\n').count() as u32 + 1, column as u32 + 1)
}

/// Decodes UTF-8, or what a byte-order mark says. What is invalid becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Decodes the text of a loader's file: UTF-8, or what its byte-order mark says. What is invalid
/// becomes U+FFFD, with a warning. UTF-16 without a mark is an error.
pub fn decode_file<'a>(ctx: &LoadContext, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    let (text, encoding, had_errors) = encoding_rs::UTF_8.decode(bytes);
    if text.chars().take(2).any(|character| character == '\0') {
        let cause = "this is not UTF-8 text, and has no byte-order mark; save it as UTF-8";
        return Err(Error::malformed(cause));
    }
    if had_errors {
        let name = encoding.name();
        ctx.warn(format_args!("what is not valid {name} is replaced by U+FFFD; save it as UTF-8"));
    }
    Ok(text)
}
