//! The featsmith command. The binary and Python's console script both call [`run`].

mod apply;
mod args;
mod design;
mod fit;
mod forecast;
mod inspect;
mod interrupt;
mod memory;
mod output;
mod parsers;
mod progress;
mod related;
mod search_args;
mod show;
mod validate;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::Parser;
use featsmith_io::Error;

use crate::args::Command;

const BAD_DATA: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Runs the command and returns its exit status. `args` starts with the program's name, as `std::env::args_os` does.
pub fn run(args: Vec<OsString>) -> u8 {
    let command = match Command::try_parse_from(args) {
        Ok(command) => command,
        Err(error) => {
            // Help that nobody reads to its end is no failure.
            let _ = error.print();
            return if error.use_stderr() { BAD_USAGE } else { 0 };
        }
    };
    interrupt::listen();
    memory::make_fatal();
    let outcome = match command {
        Command::Fit(args) => fit::fit(&args),
        Command::Refit(args) => fit::refit(&args),
        Command::Predict(args) => apply::predict(&args),
        Command::Forecast(args) => forecast::forecast(&args),
        Command::Transform(args) => apply::transform(&args),
        Command::Score(args) => apply::score(&args),
        Command::Validate(args) => validate::validate(&args),
        Command::Show(args) => show::show(&args),
        Command::Export(args) => show::export(&args),
        Command::Inspect(args) => inspect::inspect(&args),
    };
    let Err(error) = outcome else { return 0 };
    let status = match error {
        Error::Io { kind: ErrorKind::BrokenPipe, .. } => return 0,
        Error::Engine(featsmith::Error::Usage(_)) => BAD_USAGE,
        _ => BAD_DATA,
    };
    output::tell("error", &error);
    status
}
