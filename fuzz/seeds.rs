//! Writes the cooked forms of the stored build, as first inputs, into the folder that it is given.

use hitchless::__private::FormReader;
use hitchless::{Asset, LoadContext, Loader};

/// The form of a file whose label is the settings.
struct Form(Vec<u8>);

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
        let file = ctx.cooked().await?.expect("it is cooked");
        Ok(Form(FormReader::open(ctx, &*file, label).await?.read_all().await?.to_vec()))
    }
}

fn main() {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("a folder is given"));
    let streamer = hitchless::from_folder(hitchless_fuzz::STORED_BUILD).loader(FormLoader).build();
    for (path, label) in hitchless_fuzz::STORED_FORMS {
        let form = streamer.assets().request::<Form>(path).settings(label.to_owned()).load().wait();
        std::fs::write(folder.join(label), &form.unwrap().0).unwrap();
    }
}
