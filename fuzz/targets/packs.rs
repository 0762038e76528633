//! Cooked builds. An input is an index, for the packs of the stored build; or else a cooked form, which
//! gets a sound index and pack, since hashes would keep any change from reaching its reader.
#![no_main]

use hitchless::pack_format::{
    Chunk, ENTRY, Entry, Family, Hash, IndexWriter, LARGEST_CHUNK, NewRecord, PACK_HEADER, Pack,
    Record,
};
use hitchless::{MemorySource, PackSource};
use hitchless_fuzz::{STORED_BUILD, STORED_FORMS, ends, streamer};

/// An index in which every file is `form`.
fn index_of(form: &[u8], source: &MemorySource) -> Vec<u8> {
    let (pack, size) = ([&PACK_HEADER, form].concat(), form.len() as u32);
    let chunk = Chunk {
        hash: Hash::of(form),
        pack: 0,
        offset: PACK_HEADER.len() as u32,
        stored: size,
        size,
    };
    let record = |(path, label)| NewRecord {
        record: Record { path, label, family: Family::Any },
        chunks: vec![0],
        needs: Vec::new(),
    };
    let packs = vec![Pack { hash: Hash::of(&pack), size: pack.len() as u32 }];
    source.insert(&packs[0].hash.pack_path(), pack).unwrap();
    IndexWriter { packs, chunks: vec![chunk], records: STORED_FORMS.map(record).into() }
        .to_bytes()
        .unwrap()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let source = MemorySource::new();
    let index = if input.starts_with(b"HLINDEX") {
        for pack in std::fs::read_dir(format!("{STORED_BUILD}/packs")).unwrap().flatten() {
            let path = format!("packs/{}", pack.file_name().display());
            source.insert(&path, std::fs::read(pack.path()).unwrap()).unwrap();
        }
        input.to_vec()
    } else {
        index_of(&input[..input.len().min(LARGEST_CHUNK)], &source)
    };
    let hash = Hash::of(&index);
    source.insert(&hash.index_path(), index).unwrap();
    source.insert(ENTRY, Entry { indexes: vec![hash] }.to_string()).unwrap();
    let streamer = streamer(PackSource::new(source));
    let paths = STORED_FORMS.map(|(path, _)| path);
    for path in paths.into_iter().chain(["Missing.png"]) {
        ends(&streamer.assets().load_any(path));
    }
    ends(&streamer.assets().download_size(paths).into());
});
