//! The names of a zip archive's files.

use std::collections::BTreeMap;

use rawzip::ZipFileHeaderRecord;
use rawzip::extra_fields::ExtraFieldId;

/// The upper half of code page 437, which names are in unless they are in UTF-8.
const CODE_PAGE: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// An archiver that writes names in the system's code page may add each in UTF-8, with a checksum of
/// the name that it stands for.
pub(super) fn of_record(record: &ZipFileHeaderRecord<'_>) -> String {
    let stored = record.file_path();
    let head = [&[1][..], &crc32fast::hash(stored.as_bytes()).to_le_bytes()].concat();
    let mut fields =
        record.extra_fields().filter(|(id, _)| *id == ExtraFieldId::INFO_ZIP_UNICODE_PATH);
    let in_unicode = fields.find_map(|(_, field)| str::from_utf8(field.strip_prefix(&*head)?).ok());
    in_unicode
        .filter(|name| !name.is_empty())
        .map_or_else(|| decode(stored.as_bytes()), String::from)
}

fn decode(bytes: &[u8]) -> String {
    let character = |&byte: &u8| match byte.checked_sub(128) {
        Some(index) => CODE_PAGE.chars().nth(index.into()).unwrap_or_default(),
        None => byte.into(),
    };
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(character).collect(), String::from)
}

/// The folder in which all files are, apart from those that macOS adds.
pub(super) fn top_folder<T>(entries: &BTreeMap<String, T>) -> Option<String> {
    let is_added = |path: &&String| path.starts_with("__MACOSX/") || *path == ".DS_Store";
    let mut folders =
        entries.keys().filter(|path| !is_added(path)).map(|path| path.split_once('/'));
    let (first, _) = folders.next()??;
    folders.all(|split| split.is_some_and(|(folder, _)| folder == first)).then(|| first.to_owned())
}
