//! Backstay beside its peers. Each line is: name, our rate, the peer's rate, the ratio.

mod checker;
mod kernel;
#[cfg(madsim)]
mod on_madsim;
mod on_simcore;
mod on_stateright;
mod on_turmoil;

fn main() {
    kernel::run();
    checker::run();
}
