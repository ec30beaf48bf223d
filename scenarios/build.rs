//! `include_dir` cannot tell cargo that the bundled scenarios are inputs of the build.

fn main() {
    println!("cargo::rerun-if-changed=library");
}
