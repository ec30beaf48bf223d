//! The `backstay` command.

fn main() -> std::process::ExitCode {
    backstay::cli::main(backstay::registry())
}
