//! Does what `wasm-bindgen --target web --out-name game` does, and builds in a third of its time.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: hitchless-bindgen INPUT.wasm FOLDER".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    Ok(bindgen
        .input_path(input)
        .out_name("game")
        .omit_default_module_path(false)
        .web(true)?
        .generate(folder)?)
}
