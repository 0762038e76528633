//! Writes the GLB container.

/// `binary` is a multiple of 4 bytes long.
pub(crate) fn glb(json: String, binary: &[u8]) -> Vec<u8> {
    let mut json = json.into_bytes();
    json.resize(json.len().next_multiple_of(4), b' ');
    let [version, total, json_len, binary_len] =
        [2, 28 + json.len() + binary.len(), json.len(), binary.len()]
            .map(|n| (n as u32).to_le_bytes());
    [b"glTF", &version[..], &total, &json_len, b"JSON", &json, &binary_len, b"BIN\0", binary]
        .concat()
}
