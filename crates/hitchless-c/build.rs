//! Names the shared library, so that programs find it wherever it is installed.

fn main() {
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "freebsd" | "android") => "-soname,libhitchless_c.so",
        Ok("macos") => "-install_name,@rpath/libhitchless_c.dylib",
        _ => return println!("cargo::rerun-if-changed=build.rs"),
    };
    println!("cargo::rerun-if-changed=build.rs\ncargo::rustc-cdylib-link-arg=-Wl,{flag}");
}
