//! Writes Heavy as glTF files whose pictures are the KTX2 files of a cooked build, for Bevy to load.

use std::error::Error;
use std::fs;
use std::path::Path;

use hitchless::__private::FormReader;
use hitchless::{Asset, Bytes, LoadContext, Loader, Model};
use hitchless_bevy::hitchless;
use hitchless_formats::cooked::model::{picture_prefix, textures};
use hitchless_formats::cooked::picture::Meaning;
use serde_json::{Value, json};

/// The form of a file whose label is the settings.
struct Form(Bytes);

impl Asset for Form {
    type Settings = String;
}

struct FormLoader;

impl Loader for FormLoader {
    type Asset = Form;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    async fn load(&self, ctx: &LoadContext, label: &String) -> hitchless::Result<Form> {
        let file =
            ctx.cooked().await?.ok_or_else(|| hitchless::Error::malformed("it is not cooked"))?;
        FormReader::open(ctx, &*file, label).await?.read_all().await.map(Form)
    }
}

/// The JSON of a model and its one buffer.
fn split(path: &Path) -> Result<(Value, Vec<u8>), Box<dyn Error>> {
    let file = fs::read(path)?;
    if !file.starts_with(b"glTF") {
        let json: Value = serde_json::from_slice(&file)?;
        let buffer =
            fs::read(path.with_file_name(json["buffers"][0]["uri"].as_str().ok_or("no buffer")?))?;
        return Ok((json, buffer));
    }
    let end = 20 + u32::from_le_bytes(file[12..16].try_into()?) as usize;
    Ok((serde_json::from_slice(&file[20..end])?, file[end + 8..].to_vec()))
}

/// Each model keeps its path below `out`. Bevy tells glTF from GLB by the content.
pub(crate) fn write(
    corpus: &Path,
    build: &Path,
    paths: &[String],
    out: &Path,
) -> Result<(), Box<dyn Error>> {
    let streamer = hitchless::from_folder(build).loader(FormLoader).build();
    for path in paths {
        let model = streamer.assets().load::<Model>(path).wait()?;
        let ((mut json, buffer), target) = (split(&corpus.join(path))?, out.join(path));
        fs::create_dir_all(target.parent().ok_or("no folder")?)?;
        for (index, image) in model.images.iter().enumerate() {
            let texture = image.texture.as_ref().ok_or("a picture is unused")?;
            let (file, part, settings) = texture.origin().ok_or("no origin")?;
            let number = textures(&model).iter().position(|other| other.id() == texture.id());
            let prefix = part.and(number).map(picture_prefix).unwrap_or_default();
            let label = Meaning::of(settings).label(&prefix);
            let form =
                streamer.assets().request::<Form>(file.as_str()).settings(label).load().wait();
            // A picture that stayed lossless is as it was.
            let (name, bytes) = match form {
                Ok(form) => (format!("{index}.ktx2"), form.0.to_vec()),
                Err(_) => (file.file_name().to_owned(), fs::read(corpus.join(file.as_str()))?),
            };
            fs::write(target.with_file_name(&name), bytes)?;
            json["images"][index] = json!({"uri": name});
        }
        fs::write(target.with_file_name("buffer.bin"), buffer)?;
        json["buffers"][0]["uri"] = json!("buffer.bin");
        fs::write(target, json.to_string())?;
    }
    Ok(())
}
