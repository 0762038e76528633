//! Small files, each with one trait that real writers have. The program's tests check what `inspect`
//! shows of every one; these check the rest of the `right` column of their table.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use hitchless::*;

use crate::fixtures::Device;
use crate::sounds::play;

fn folder() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "samples"].iter().collect()
}

pub(crate) fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(folder().join(name)).unwrap()
}

fn load<T: Asset>(name: &str, settings: T::Settings) -> (Arc<T>, Vec<Warning>) {
    let streamer = from_folder(folder()).build();
    let handle = streamer.assets().request(name).settings(settings).load();
    (handle.wait().unwrap(), handle.warnings())
}

fn names(endings: &[&str]) -> Vec<String> {
    let all = std::fs::read_dir(folder()).unwrap().map(|it| it.unwrap().file_name());
    let all = all.map(|name| name.into_string().unwrap());
    all.filter(|name| endings.iter().any(|ending| name.ends_with(ending))).collect()
}

fn top_level(texture: &Texture) -> &[u8] {
    &texture.data().unwrap()[texture.desc().level_range(0)]
}

#[test]
fn a_float_exr_is_a_heightmap_with_all_its_precision() {
    let (terrain, _) = load::<Terrain>("exr-terrain.exr", Default::default());
    assert_eq!(terrain.samples(), [256, 4]);
    let heights = (0..256).map(|column| terrain.height_at(column as f32 - 127.5, -1.5));
    assert!(heights.clone().all(|height| (47.3..52.7).contains(&height)));
    assert_eq!(heights.map(f32::to_bits).collect::<HashSet<_>>().len(), 256);
}

#[test]
fn an_animation_pointer_a_hidden_node_and_an_instance_s_colour_reach_the_model() {
    let (model, warnings) = load::<Model>("gltf-animation-pointer.glb", Default::default());
    let [channel] = &model.animations[0].pointers[..] else { panic!("{model:?}") };
    assert_eq!(channel.pointer, "/materials/0/pbrMetallicRoughness/roughnessFactor");
    assert_eq!((&channel.values[..], model.animations[0].duration), (&[0.0, 1.0][..], 2.0));
    assert_eq!(warnings, []);

    let (model, _) = load::<Model>("gltf-node-visibility.glb", Default::default());
    assert_eq!(
        (model.shown_nodes().collect::<Vec<_>>(), model.placed_nodes().count()),
        (vec![(0, 1)], 2)
    );

    let (model, _) = load::<Model>("gltf-instance-colour.gltf", Default::default());
    let [(name, colours)] = &model.nodes[0].instance_attributes[..] else { panic!("{model:?}") };
    assert_eq!((name, colours.len()), (&Attribute::Custom("_COLOR_0".into(), 3), 6));
}

#[test]
fn the_other_models_keep_their_extras_warn_of_a_guess_and_ignore_unused_alpha() {
    let (model, _) = load::<Model>("gltf-extras.gltf", Default::default());
    let (mesh, node) = (&model.meshes[0], &model.nodes[0]);
    let others = [&model.skins[0].extras, &model.animations[0].extras, &model.cameras[0].extras];
    assert!(
        ![[&node.extras, &mesh.extras, &mesh.primitives[0].extras], others]
            .as_flattened()
            .contains(&&Value::Null)
    );
    assert_eq!(load::<Model>("gltf-texcoord-minus-1.glb", Default::default()).1.len(), 1);

    let (model, _) = load::<Model>("gltf-opaque-alpha.gltf", Default::default());
    let texture = model.images[0].texture.as_ref().unwrap().get().unwrap();
    assert!(texture.data().unwrap()[texture.desc().level_range(1).start].abs_diff(188) <= 1);
}

#[test]
fn what_a_ktx2_says_of_its_channels_is_applied() {
    let texel = |name: &str| top_level(&load(name, Default::default()).0)[..4].to_vec();
    assert_eq!(texel("ktx2-normal-mode.ktx2"), [200, 60, 0, 255]);
    assert_eq!(texel("ktx2-bc1-rgb.ktx2"), [0, 0, 0, 255]);
    let straight = texel("ktx2-premultiplied.ktx2");
    assert!(straight[..3].iter().all(|&part| part >= 253) && straight[3] == 128, "{straight:?}");
}

#[test]
fn a_png_keeps_its_16_bits_when_asked_and_has_half_floats_where_the_device_lacks_them() {
    let settings =
        TextureSettings::default().with_color_space(ColorSpace::Linear).with_keep_16_bits(true);
    let reds = |texture: &Texture| {
        let reds: HashSet<&[u8]> = top_level(texture).chunks(8).map(|texel| &texel[..2]).collect();
        (texture.desc().format, reds.len())
    };
    assert_eq!(reds(&load("png16-texture.png", settings).0), (TextureFormat::Rgba16, 256));

    let streamer = from_folder(folder()).uploader(Device(|device| device.rgba16 = false)).build();
    let texture = streamer.assets().request("png16-texture.png").settings(settings).load();
    let (format, count) = reds(&texture.wait().unwrap());
    assert!(format == TextureFormat::Rgba16Float && count > 100, "{count}");
}

#[test]
fn surround_vorbis_has_the_loudness_of_each_of_its_channels() {
    let (sound, _) = load::<Sound>("ogg-surround.ogg", ());
    for (channel, expected) in [0.286, 0.287, 0.287, 0.042, 0.286, 0.286].into_iter().enumerate() {
        let squares = sound.samples.iter().skip(channel).step_by(6).map(|sample| sample * sample);
        let loudness = (squares.sum::<f32>() / sound.frames() as f32).sqrt();
        assert!((loudness - expected).abs() < 0.001, "channel {channel}: {loudness}");
    }
}

#[cfg(feature = "kira-0_12")]
#[test]
fn a_stereo_mix_of_eight_channels_has_all_but_the_low_frequency_one() {
    let streamer = from_folder(folder()).loader(kira_0_12::KiraLoader::new()).build();
    let sound = streamer.assets().load::<kira_0_12::KiraSound>("wav-7-1.wav").wait().unwrap();
    let sides: Vec<_> =
        sound.data.frames.iter().map(|it| (it.left != 0.0, it.right != 0.0)).collect();
    let (left, right) = ((true, false), (false, true));
    assert_eq!(sides, [left, right, (true, true), (false, false), left, right, left, right]);
}

#[test]
fn every_sound_is_the_same_as_music() {
    for name in names(&[".ogg", ".wav", ".mp3"]) {
        let (sound, warnings) = load::<Sound>(&name, ());
        let (music, of_music) = load::<Music>(&name, ());
        let mut streamer = builder().build();
        let mut stream = music.stream(streamer.assets());
        assert!(play(&mut streamer, &mut stream, sound.frames() + 1) == sound.samples, "{name}");
        assert_eq!((music.frames, &of_music), (Some(sound.frames() as u64), &warnings), "{name}");
        assert_eq!(warnings, []);
    }
}

#[test]
fn a_sample_that_is_cut_off_says_so_or_has_lost_nothing() {
    let content = |name: &str, bytes: &[u8]| {
        let streamer = crate::fixtures::in_memory(&[(name, bytes)]);
        let handle = streamer.assets().load_any(name);
        handle.wait()?;
        let picture =
            handle.typed::<Texture>().map(|it| it.get().unwrap().data().unwrap().to_vec());
        let sound = || {
            bytemuck::cast_slice(&handle.typed::<Sound>().unwrap().get().unwrap().samples).to_vec()
        };
        Ok::<_, Error>((picture.unwrap_or_else(sound), handle.warnings()))
    };
    for name in names(&[".ogg", ".wav", ".mp3", ".tif", ".png", ".dds", ".ktx2"]) {
        let file = bytes(&name);
        let whole = content(&name, &file).unwrap().0;
        for len in (1..file.len().min(150)).chain((150..file.len()).step_by(1 + file.len() / 37)) {
            match content(&name, &file[..len]) {
                Ok((part, warnings)) => {
                    assert!(part == whole || !warnings.is_empty(), "{name} at {len}")
                }
                // Until a second frame begins, an MP3 cannot be told from other bytes.
                Err(_) if name.ends_with(".mp3") && len < 1000 => {}
                Err(error) => assert_eq!(error.kind(), ErrorKind::CutOff, "at {len}: {error}"),
            }
        }
    }
}

#[test]
fn no_damaged_byte_in_a_sample_makes_a_loader_panic() {
    let (mut rng, source) = (fastrand::Rng::with_seed(15), MemorySource::new());
    let limits = Limits::default().with_decoded_bytes(16 << 20);
    let streamer = builder().source(source.clone()).limits(limits).cache_limit(0).build();
    for name in names(&[".ogg", ".wav", ".mp3", ".tif", ".png", ".dds", ".ktx2", ".exr"]) {
        for round in 0..60 {
            let mut damaged = bytes(&name);
            let len = damaged.len();
            let at =
                [rng.usize(..len.min(160)), rng.usize(..len), len - 1 - rng.usize(..len.min(200))];
            damaged[at[round % 3]] = rng.u8(..);
            let path = format!("{round}/{name}");
            source.insert(&path, damaged).unwrap();
            let error = streamer.assets().load_any(&path).wait().err();
            assert_ne!(error.as_ref().map(Error::kind), Some(ErrorKind::Panicked), "{error:?}");
        }
    }
}
