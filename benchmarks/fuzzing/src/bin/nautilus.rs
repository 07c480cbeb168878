//! LibAFL with its Nautilus mutators.

fn main() {
    nautilus::fuzz(programs::run);
}
