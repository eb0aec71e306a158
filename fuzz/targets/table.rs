//! Any bytes are a table or an error, both for a fit and for a saved model.
#![no_main]

mod files;

use std::path::Path;
use std::sync::LazyLock;

use featsmith::model::{Model, Output};
use featsmith::table::Schema;
use featsmith_io::{Applier, Field, Result, Roles, Settings, Sink, Source, Writer, learn};

static MODEL: LazyLock<Model> = LazyLock::new(|| featsmith_fuzz::model("y", featsmith_fuzz::fixed("linear")));

/// Copies every column, as `transform` does.
fn copy(source: &mut Source, settings: &Settings, out: &Path) -> Result<()> {
    let sink = Sink::create(Some(out))?;
    let types = sink.is_typed().then(|| Field::survey(source, settings, &MODEL)).transpose()?;
    let mut applier = Applier::open(source, settings, &MODEL, Output::Learner)?;
    let fields = Field::passed(applier.reader(), None, types.as_deref())?;
    applier.narrow(&fields.iter().filter_map(|field| field.position).collect::<Vec<_>>());
    let mut writer = Writer::new(sink, fields)?;
    while let Some(block) = applier.next_block()? {
        block.rows.iter().try_for_each(|row| writer.write(row, std::iter::empty()))?;
    }
    writer.finish().map(drop)
}

libfuzzer_sys::fuzz_target!(init: files::write_seeds(), |bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let mut source = files::source(bytes, folder.path());
    let settings = Settings { no_header: bytes.len() % 5 == 0, ..Settings::default() };
    let named = |name: &str| (bytes.len() % 2 == 0).then(|| name.to_owned());
    let mut roles = Roles { target: named("y"), categorical: named("b").into_iter().collect(), ..Roles::default() };
    if let Ok(learned) = learn(&mut source, &settings, &mut roles, &|_| {}) {
        if let Ok(schema) = Schema::learn(&learned.table, None, &roles.categorical, &[]) {
            schema.encode(&learned.table, |_| true).expect("a table fits its own schema");
        }
        drop(learned.reading());
    }
    if let Ok(mut applier) = Applier::open(&mut source, &settings, &MODEL, Output::Learner) {
        drop(applier.score(None));
        for name in ["out.csv", "out.parquet"] {
            drop(copy(&mut source, &settings, &folder.path().join(name)));
        }
    }
});
