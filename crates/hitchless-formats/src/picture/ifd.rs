//! Finds a tag in the first directory of a TIFF, or of EXIF data, which has the same form.

/// The warning for a picture whose file says to turn it.
pub(super) const TURNED: &str =
    "its orientation tag is ignored, so it is turned or mirrored; save it upright";

/// A tag whose value is one short number.
#[cfg_attr(not(feature = "tiff"), allow(dead_code))]
pub(super) struct Short {
    pub(super) value: u16,
    pub(super) offset: usize,
    pub(super) is_big_endian: bool,
}

pub(super) fn find(bytes: &[u8], tag: u16) -> Option<Short> {
    let is_big_endian = bytes.starts_with(b"MM");
    let number = |at: usize, len: usize| {
        let add = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        let bytes = bytes.get(at..)?.get(..len)?.iter();
        usize::try_from(if is_big_endian { bytes.fold(0, add) } else { bytes.rev().fold(0, add) })
            .ok()
    };
    // BigTIFF has wider offsets and counts.
    let (wide, count_len) = if number(2, 2)? == 43 { (8, 8) } else { (4, 2) };
    let directory = number(wide, wide)?;
    let entries = 0..number(directory, count_len)?.min(bytes.len() / 12).min(u16::MAX.into());
    let mut entries = entries.map(|index| directory + count_len + index * (4 + 2 * wide));
    let entry = entries.find(|&entry| number(entry, 2) == Some(tag.into()))?;
    // A long number is allowed in its place.
    let is_long = number(entry + 2, 2)? == 4;
    let offset = entry + 4 + wide + if is_long && is_big_endian { 2 } else { 0 };
    Some(Short { value: number(offset, 2)? as u16, offset, is_big_endian })
}

pub(super) fn is_turned(bytes: &[u8]) -> bool {
    const ORIENTATION: u16 = 274;
    find(bytes, ORIENTATION).is_some_and(|tag| (2..=8).contains(&tag.value))
}
