fn main() {
    println!("cargo:rerun-if-changed=src/callbacks.c");
    cc::Build::new().file("src/callbacks.c").compile("callbacks");
}
