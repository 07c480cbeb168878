//! Compiles the llama.cpp sampler of the C crate against this crate's own short `llama.h`.

fn main() {
    let folders = ["include", "../c/include", "../c/llama"];
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
    }
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        cc::Build::new()
            .file("../c/llama/maskwright-llama.c")
            .includes(folders)
            .define("MW_LLAMA_LOG_FAILURES", None)
            .compile("maskwright-llama");
    }
}
