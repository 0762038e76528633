//! Compares names as people mistype them.

use unicode_normalization::UnicodeNormalization;

/// Comparing takes the product of the lengths, so only this many bytes of each name count.
const COMPARED_BYTES: usize = 256;

/// The form in which names that differ only in letter case or Unicode form are equal.
pub fn fold(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// The one of `names` that `wanted` is most likely a slip for, if any is near: one edit is allowed
/// for every four letters, and two at most. Letter case does not count.
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let head = |name: &str| fold(&name[..name.floor_char_boundary(COMPARED_BYTES)]);
    let tolerance = (wanted.len() / 4).min(2);
    let folded = head(wanted);
    let alike = names.into_iter().filter(|name| name.len().abs_diff(wanted.len()) <= tolerance);
    let scored = alike.take(2000).map(|name| (strsim::osa_distance(&head(name), &folded), name));
    scored.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, name)| name)
}

/// The end of a message about a name that is not among `names`. It is empty if none of them is near.
pub fn did_you_mean<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wanted, names).map(|near| format!("; did you mean \"{near}\"?")).unwrap_or_default()
}
