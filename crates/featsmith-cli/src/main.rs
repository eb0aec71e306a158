//! The `featsmith` binary.

fn main() -> std::process::ExitCode {
    featsmith_cli::run(std::env::args_os().collect()).into()
}
