//! Encodes blocks as ASTC 4x4, with Arm's encoder.

use std::cell::RefCell;

use ctt_astcenc::bindings::{astcenc_image, astcenc_type_ASTCENC_TYPE_U8};
use ctt_astcenc::{Context, Flags, Preset, Profile, Swizzle, config_init};
use hitchless::{ColorSpace, Error, ErrorKind, Result};

use super::blocks::{Chunk, Texels};

thread_local! {
    /// For linear and for sRGB. One takes milliseconds to make.
    static CONTEXTS: RefCell<[Option<Context>; 2]> = RefCell::default();
}

pub(super) fn encode(wanted: &[Texels], space: ColorSpace) -> Result<Chunk> {
    let is_srgb = space == ColorSpace::Srgb;
    let encoded = CONTEXTS.with_borrow_mut(|contexts| {
        let context = match &mut contexts[usize::from(is_srgb)] {
            Some(context) => context,
            none => {
                let profile = if is_srgb { Profile::LdrSrgb } else { Profile::Ldr };
                let config =
                    config_init(profile, 4, 4, 1, Preset::Fast, Flags::SELF_DECOMPRESS_ONLY)?;
                none.insert(Context::new(&config)?)
            }
        };
        let mut chunk = Chunk { blocks: vec![[0; 16]; wanted.len()], decoded: wanted.to_vec() };
        // The blocks are one picture, four texels wide. It is read, and then overwritten by the result.
        let mut slice = chunk.decoded.as_mut_ptr().cast();
        let mut image = astcenc_image {
            dim_x: 4,
            dim_y: 4 * wanted.len() as u32,
            dim_z: 1,
            data_type: astcenc_type_ASTCENC_TYPE_U8,
            data: &raw mut slice,
        };
        context.compress(&mut image, Swizzle::IDENTITY, chunk.blocks.as_flattened_mut())?;
        context
            .decompress(chunk.blocks.as_flattened(), &mut image, Swizzle::IDENTITY)
            .map(|()| chunk)
    });
    encoded.map_err(|error| {
        Error::new(ErrorKind::Other, format_args!("the ASTC encoder failed: {error}"))
    })
}
