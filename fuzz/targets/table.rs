//! Any bytes are a table or an error, both for a fit and for a saved model.
#![no_main]

use std::sync::LazyLock;

use featsmith::model::{Model, Output};
use featsmith::table::Schema;
use featsmith_io::{Applier, Field, Roles, Settings, Source, learn};

static MODEL: LazyLock<Model> = LazyLock::new(|| featsmith_fuzz::model("y", featsmith_fuzz::fixed("linear")));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut source, settings) = (Source::from_bytes("input", bytes), Settings::default());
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
        drop(Field::survey(&mut source, &settings, &MODEL));
    }
});
