//! Writes a flat texture as a KTX2 with no supercompression.

use hitchless::{Error, ErrorKind, Result, TextureDesc};
use hitchless_formats::cooked::picture::FORMATS;
use ktx2::{Header, Index, LevelIndex, dfd};

/// The file in sections: its head, and then each level, the smallest first.
pub(crate) fn sections(desc: &TextureDesc, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let unknown =
        || Error::new(ErrorKind::Unsupported, format_args!("{:?} cannot be cooked", desc.format));
    let format = FORMATS.iter().find(|(_, ours)| *ours == desc.format).ok_or_else(unknown)?.0;
    let (basic, type_size) = dfd::Basic::from_format(format).map_err(|_| unknown())?;
    let descriptor = dfd::Block::Basic(basic).to_vec();
    let (dfd_byte_offset, dfd_byte_length) =
        (Header::LENGTH + desc.levels as usize * LevelIndex::LENGTH, 4 + descriptor.len());
    let header = Header {
        format: Some(format),
        type_size,
        pixel_width: desc.width,
        pixel_height: desc.height,
        pixel_depth: 0,
        layer_count: 0,
        face_count: 1,
        level_count: desc.levels,
        supercompression_scheme: None,
        index: Index {
            dfd_byte_offset: dfd_byte_offset as u32,
            dfd_byte_length: dfd_byte_length as u32,
            kvd_byte_offset: 0,
            kvd_byte_length: 0,
            sgd_byte_offset: 0,
            sgd_byte_length: 0,
        },
    };
    let head_len =
        (dfd_byte_offset + dfd_byte_length).next_multiple_of(desc.format.block_bytes() as usize);
    let mut head = header.as_bytes().to_vec();
    for range in (0..desc.levels).map(|level| desc.level_range(level)) {
        let (byte_offset, byte_length) =
            ((head_len + bytes.len() - range.end) as u64, range.len() as u64);
        head.extend(
            LevelIndex { byte_offset, byte_length, uncompressed_byte_length: byte_length }
                .as_bytes(),
        );
    }
    head.extend((dfd_byte_length as u32).to_le_bytes());
    head.extend(descriptor);
    head.resize(head_len, 0);
    let levels = (0..desc.levels).rev().map(|level| bytes[desc.level_range(level)].to_vec());
    Ok([head].into_iter().chain(levels).collect())
}
