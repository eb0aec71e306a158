//! Progress on standard error: a bar on a terminal, and plain lines in a log.

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use featsmith::control::Progress;
use featsmith::model::describe::counted;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::tell;

/// Shows progress until it is dropped.
pub struct Meter {
    bar: Option<ProgressBar>,
    start: Instant,
    /// When the next plain line is due, if any is.
    due: Cell<Option<Duration>>,
}

impl Meter {
    pub fn new(quiet: bool) -> Self {
        let bar =
            (!quiet && io::stderr().is_terminal()).then(|| ProgressBar::new(1).with_finish(ProgressFinish::AndClear));
        let bar = bar.filter(|bar| !bar.is_hidden());
        let due = Cell::new((!quiet && bar.is_none()).then_some(Duration::from_secs(1)));
        Self { bar, start: Instant::now(), due }
    }

    /// For work of unknown length.
    pub fn rows(&self, rows: u64) {
        self.show("{spinner} {msg} {elapsed}", format!("reading, {} so far", counted(rows as usize, "row")), None);
    }

    pub fn search(&self, progress: Progress) {
        let percent = (100.0 * progress.done as f64 / progress.total.max(1) as f64) as u64;
        self.show(
            "{spinner} {bar:30.cyan/blue} {pos:>3}% {elapsed:>3}  {wide_msg}",
            progress.stage.to_owned(),
            Some(percent),
        );
    }

    fn show(&self, template: &str, stage: String, percent: Option<u64>) {
        let elapsed = self.start.elapsed();
        if let Some(bar) = &self.bar {
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.update(|state| {
                state.set_len(100);
                state.set_pos(percent.unwrap_or(0));
            });
            bar.set_message(stage);
            bar.tick();
        } else if let Some(due) = self.due.get().filter(|&due| elapsed >= due) {
            // After a minute, a line a second would only bury the log.
            let pause = if due.as_secs() < 60 { 1 } else { 30 };
            self.due.set(Some(Duration::from_secs(elapsed.as_secs() + pause)));
            let share = percent.map(|percent| format!(", {percent}%")).unwrap_or_default();
            tell("progress", format!("{stage}{share} ({} s)", elapsed.as_secs()));
        }
    }
}
