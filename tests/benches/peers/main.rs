//! Backstay beside its fastest peers. Each line is: name, our rate, the peer's rate, the ratio.

mod checker;

fn main() {
    checker::run();
}
