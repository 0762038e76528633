//! What alpha means: coverage or data, straight or premultiplied.

use hitchless::model::Material;
use hitchless::*;
use serde_json::json;

use crate::fixtures::{Gltf, in_memory, load, png};

/// Columns of hidden white and of opaque black.
fn stripes(side: u32) -> Vec<u8> {
    png(side, side, |x, _| if x % 2 == 0 { [255, 255, 255, 0] } else { [0, 0, 0, 255] })
}

fn red_of_last_mip(texture: &Texture) -> u8 {
    texture.data().unwrap().last_chunk::<4>().unwrap()[0]
}

#[test]
fn mips_weigh_colour_by_alpha_only_if_that_is_coverage() {
    // Through the portable filter, the vectorised one and the one for odd sides.
    for side in [2, 64, 101] {
        let red = |is_coverage| {
            let settings = TextureSettings::default().with_alpha_as_coverage(is_coverage);
            red_of_last_mip(&load::<Texture>("a.png", &stripes(side), settings).unwrap())
        };
        assert!(red(true) == 0 && (186..=190).contains(&red(false)), "{side}: {}", red(false));
    }
}

#[test]
fn in_a_material_only_the_base_colour_of_one_that_is_not_opaque_has_coverage() {
    for (mode, base_color) in [("OPAQUE", 188), ("MASK", 0), ("BLEND", 0)] {
        let sheen = json!({"KHR_materials_sheen": {"sheenColorTexture": {"index": 0}}});
        let gltf = Gltf::textured("a.png")
            .set("/materials/0/alphaMode", mode)
            .set("/materials/0/emissiveTexture", json!({"index": 0}))
            .set("/materials/0/extensions", sheen);
        let file =
            json!({"base_color_texture": "a.png", "emissive_texture": "a.png", "alpha_mode": mode});
        let streamer = in_memory(&[
            ("a.gltf", gltf.text().as_bytes()),
            ("a.material.json", file.to_string().as_bytes()),
            ("a.png", &stripes(2)),
        ]);
        let reds = |material: &Material| -> Vec<u8> {
            material.textures().map(|slot| red_of_last_mip(&slot.texture.get().unwrap())).collect()
        };
        let model = streamer.assets().load::<Model>("a.gltf").wait().unwrap();
        assert_eq!(reds(&model.materials[0]), [base_color, 188, 188], "{mode}");
        let material = streamer.assets().load::<Material>("a.material.json").wait().unwrap();
        assert_eq!(reds(&material), [base_color, 188], "{mode}");
    }
}

#[test]
fn an_exr_has_straight_alpha_and_fills_its_display_window() {
    use exr::prelude::*;

    // The stored texels reach past the window on the left, and not to its right or top.
    let texel = |Vec2(x, _): Vec2<usize>| (0.125 * x as f32, 0.0_f32, 0.5_f32, 0.5_f32);
    let mut image = Image::from_channels((3, 1), SpecificChannels::rgba(texel));
    image.layer_data.attributes.layer_position = Vec2(9, 21);
    image.attributes.display_window = IntegerBounds::new((10, 20), (3, 2));
    let mut file = std::io::Cursor::new(Vec::new());
    image.write().non_parallel().to_buffered(&mut file).unwrap();

    let settings = TextureSettings::default().with_mips(false);
    let texture = load::<Texture>("a.exr", file.get_ref(), settings).unwrap();
    let halves = texture.data().unwrap().as_chunks().0.iter();
    let values: Vec<f32> = halves.map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect();
    let (empty, first, second) = ([0.0; 4], [0.25, 0.0, 1.0, 0.5], [0.5, 0.0, 1.0, 0.5]);
    assert_eq!(values, [empty, empty, empty, first, second, empty].as_flattened());

    let texture = load::<Texture>("a.exr", file.get_ref(), TextureSettings::default()).unwrap();
    let [.., blue, _] = texture.data().unwrap().as_chunks().0 else { panic!() };
    assert!(f16::from_le_bytes(*blue).to_f32() > 0.99, "clear texels darken the mips");
}
