//! The featsmith command.

use std::ffi::OsString;

/// Runs the command and returns its exit status. `args` starts with the program's name, as `std::env::args_os` does.
pub fn run(_args: Vec<OsString>) -> u8 {
    eprintln!("error: the command is not built yet");
    2
}
