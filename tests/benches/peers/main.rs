//! Backstay beside its fastest peers. Each line is: name, our rate, the peer's rate, the ratio.

mod checker;
mod kernel;

fn main() {
    kernel::run();
    checker::run();
}
