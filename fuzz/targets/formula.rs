//! Any text is a formula or an error. A formula prints as text that parses back to it, and can be simplified and run.
#![no_main]

use std::sync::LazyLock;

use featsmith::effect::Form;
use featsmith::eval::Tape;
use featsmith::formula::{Formula, Unit, history_calls};
use featsmith::table::{Data, Schema};

static FIXTURE: LazyLock<(Schema, Data)> = LazyLock::new(|| {
    let table = featsmith_fuzz::table();
    let schema = Schema::learn(&table, None, &[], &[]).unwrap();
    let data = schema.encode(&table.take(&[0, 1, 2, 3]), |_| true).unwrap();
    (schema, data)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (schema, data) = &*FIXTURE;
    drop(Unit::parse(text).map(|unit| unit.to_string()));
    drop(history_calls(text));
    if let Ok(blank) = Formula::parse_with_blanks(text, schema) {
        drop((blank.text(schema), Form::read(&blank, schema, data)));
    }
    let Ok(formula) = Formula::parse(text, schema) else { return };
    for formula in [formula.simplified(), formula.simplified_feature(), formula] {
        assert!(formula.is_valid(schema));
        Tape::default().column(&formula, data);
        featsmith_export::latex(&formula, schema);
        let printed = formula.text(schema);
        match Formula::parse(&printed, schema) {
            Ok(again) => assert_eq!(again, formula, "{printed}"),
            // Printing adds brackets, which count toward the limit on nesting.
            Err(error) => assert!(formula.depth() >= 50, "{printed}: {error}"),
        }
    }
});
