//! The leaves of a formula: columns, levels and tables.

use std::collections::BTreeMap;

use featsmith::formula::{Axis, Lookup, variable_text};
use featsmith::table::{Domain, Kind, Origin, SECONDS_PER_DAY, TimePart, level_number, parse_date};

use super::{CalendarField, Expr, Function, MapEntry, Phase, PlanBuilder, Range, ReadAs, Sign, Times, Value};

/// Where errors must be forestalled, cells are taken to be within this, which spares most sums a guard.
const GREATEST_CELL: f64 = 1e300;
/// More days than lie between any two dates.
const MOST_DAYS: f64 = 1e9;
/// The words that an import may take for Booleans, and the text of each Boolean.
const TRUTH_WORDS: [(&str, &str); 4] = [("yes", "true"), ("t", "true"), ("no", "false"), ("f", "false")];

impl PlanBuilder<'_> {
    pub(super) fn read(&mut self, variable: u32, reading: ReadAs) -> Expr {
        let schema = &self.model.schema;
        let role = match reading {
            ReadAs::Number | ReadAs::Bit | ReadAs::Boolean | ReadAs::Text => "raw",
            ReadAs::Spelled => "value_of",
            ReadAs::Time => "time_of",
        };
        let name = format!("{role}_{}", schema.column_of(variable).name);
        self.step(Phase::Read, &name, String::new(), Expr::Read(schema.variable(variable).column, reading))
    }

    /// The cells as numbers, missing where one stands for a gap.
    fn read_numbers(&mut self, variable: u32, reading: ReadAs) -> Expr {
        let spellings = &self.model.schema.column_of(variable).spellings;
        // Words for a gap make the column one of text.
        let cells = self.read(variable, if spellings.missing_words.is_empty() { reading } else { ReadAs::Spelled });
        let Some(is_gap) = is_among(&cells, &spellings.missing_numbers) else { return cells };
        let name = format!("number_{}", self.model.schema.column_of(variable).name);
        self.step(Phase::Read, &name, String::new(), is_gap.choose(Expr::Missing, cells))
    }

    fn calendar(&mut self, variable: u32, field: CalendarField) -> Expr {
        let column = self.model.schema.column_of(variable);
        let time = self.read(variable, ReadAs::Time);
        let (mut value, seconds) = if self.quirks.lacks_times {
            let schema = &self.model.schema;
            let seconds = self.in_seconds(time, Times::of(schema, schema.variable(variable).column));
            (self.field_of_seconds(field, seconds.clone()), seconds)
        } else {
            (time.call(Function::Calendar(field)), time.call(Function::Calendar(CalendarField::Seconds)))
        };
        if let Some(is_gap) = is_among(&seconds, &column.spellings.missing_times) {
            value = is_gap.choose(Expr::Missing, value);
        }
        self.step(Phase::Read, &format!("{field:?}_of_{}", column.name), String::new(), value)
    }

    /// The variable's column in its own kind.
    fn cells(&mut self, variable: u32) -> Expr {
        match self.model.schema.column_of(variable).kind {
            Kind::Number if self.held_bits(variable) => self.read_numbers(variable, ReadAs::Bit),
            Kind::Number => self.read_numbers(variable, ReadAs::Number),
            Kind::Boolean => self.read_numbers(variable, ReadAs::Boolean),
            Kind::Time => self.calendar(variable, CalendarField::Seconds),
            Kind::Category => self.read(variable, ReadAs::Text),
        }
    }

    fn held_bits(&self, variable: u32) -> bool {
        match &self.model.schema.variable(variable).domain {
            Domain::Number { range, values, .. } => !values.is_empty() && range.0 >= 0.0 && range.1 <= 1.0,
            Domain::Category { levels } => levels.iter().all(|level| level == "0" || level == "1"),
        }
    }

    /// A numeric variable, missing where its cell is.
    fn raw(&mut self, variable: u32) -> Value {
        let greatest = if self.quirks.raises_out_of_range { GREATEST_CELL } else { f64::MAX };
        let (expr, range) = match self.model.schema.origin(variable) {
            Origin::DatePart(_, TimePart::DaysSince(start)) => {
                let days = self.cells(variable).infix(Sign::Sub, start).infix(Sign::Div, SECONDS_PER_DAY);
                (days, Range { least: 1e-20, ..Range::between(-MOST_DAYS, MOST_DAYS) })
            }
            Origin::DatePart(_, TimePart::Month) => {
                (self.calendar(variable, CalendarField::Month), Range::of([1.0, 12.0]))
            }
            Origin::DatePart(_, TimePart::Weekday) => {
                (self.calendar(variable, CalendarField::Weekday), Range::of([1.0, 7.0]))
            }
            Origin::DatePart(_, TimePart::Hour) => {
                (self.calendar(variable, CalendarField::Hour), Range::of([0.0, 1.0, 23.0]))
            }
            Origin::DatePart(_, TimePart::Yearday) => {
                (self.calendar(variable, CalendarField::Yearday), Range::of([1.0, 366.0]))
            }
            Origin::DatePart(_, TimePart::TimeOfDay) => {
                (self.calendar(variable, CalendarField::TimeOfDay), Range::of([0.0, 1e-20, 24.0]))
            }
            Origin::Given(_) | Origin::Related(..) if self.model.schema.column_of(variable).kind == Kind::Boolean => {
                (self.cells(variable), Range::TRUTH)
            }
            Origin::Tokens(_) => (self.is_missing(variable).choose(Expr::Missing, 0.0), Range::of([0.0])),
            Origin::Given(_) | Origin::Past(..) | Origin::Related(..) => {
                (self.cells(variable), Range::between(-greatest, greatest))
            }
        };
        Value { expr, range }
    }

    /// A name for a step that holds something of a variable.
    fn name_for(&self, role: &str, variable: u32) -> String {
        let part = self.model.schema.variable(variable).part.map_or("", TimePart::name);
        format!("{role}_{}_{part}", self.model.schema.column_of(variable).name)
    }

    /// A numeric variable, with its median where it is missing or special, and within any limits of the model.
    pub(super) fn filled(&mut self, variable: u32) -> Value {
        let raw = self.raw(variable);
        let schema = &self.model.schema;
        let median = schema.variable(variable).median().unwrap_or(0.0);
        let comment = if matches!(raw.expr, Expr::Step(_)) { String::new() } else { variable_text(variable, schema) };
        let mut filled = raw.expr.call_with(Function::Fill, median);
        let mut range = raw.range.union(Range::of([median]));
        if let Some(is_special) = self.is_special(variable) {
            filled = is_special.choose(median, filled);
        }
        if let Some(&(_, (low, high))) = self.model.input_limits.iter().find(|&&(id, _)| id == variable) {
            filled = match (low > f64::MIN, high < f64::MAX) {
                (true, true) => filled.clamp(low, high),
                (true, false) => filled.call_with(Function::Greatest, low),
                (false, _) => filled.call_with(Function::Least, high),
            };
            range = Range::between(range.low.clamp(low, high), range.high.clamp(low, high));
        }
        let expr = self.step(Phase::Fill, &self.name_for("x", variable), comment, filled);
        Value { expr, range }
    }

    pub(super) fn is_missing(&mut self, variable: u32) -> Expr {
        let cells = self.cells(variable);
        let is_empty = cells.call(Function::IsMissing);
        if !self.is_text(variable) {
            return is_empty;
        }
        let mut words = self.model.schema.column_of(variable).spellings.missing_words.clone();
        if self.quirks.imports_gaps_as_text && !self.levels(variable).contains(&String::new()) {
            words.insert(String::new());
        }
        let are_gaps = words.into_iter().map(|word| cells.infix(Sign::Equal, Expr::Text(word)));
        are_gaps.fold(is_empty, |any, is_gap| any.infix(Sign::Or, is_gap))
    }

    /// The condition that a numeric variable holds this special value.
    pub(super) fn holds(&mut self, variable: u32, value: f64) -> Expr {
        self.cells(variable).infix(Sign::Equal, value)
    }

    /// The condition that it holds any, if it has some.
    pub(super) fn is_special(&mut self, variable: u32) -> Option<Expr> {
        let values = self.model.schema.special_values(variable);
        if values.is_empty() { None } else { is_among(&self.cells(variable), values) }
    }

    /// The other spellings of each level that has some.
    fn spellings_of(&self, variable: u32) -> BTreeMap<&str, Vec<&str>> {
        let mut by_level: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (spelling, level) in &self.model.schema.column_of(variable).spellings.levels {
            by_level.entry(level).or_default().push(spelling);
        }
        let levels = self.levels(variable);
        let are_words = |level: &String| TRUTH_WORDS.iter().any(|(word, _)| level.eq_ignore_ascii_case(word));
        if self.quirks.imports_words_as_booleans && levels.iter().all(are_words) {
            for truth in ["true", "false"] {
                let means_it = |level: &&String| TRUTH_WORDS.contains(&(&level.to_lowercase(), truth));
                if let [only] = levels.iter().filter(means_it).collect::<Vec<_>>()[..] {
                    by_level.entry(only).or_default().push(truth);
                }
            }
        }
        by_level
    }

    /// For each level, the number by which a cell matches it, if there is one.
    fn level_values(&self, variable: u32) -> Vec<Option<f64>> {
        let value: fn(&str) -> Option<f64> = match self.model.schema.column_of(variable).kind {
            Kind::Time => parse_date,
            Kind::Category if self.quirks.text_is_opaque => |_| None,
            _ => level_number,
        };
        self.levels(variable).iter().map(|level| value(level)).collect()
    }

    fn levels(&self, variable: u32) -> &[String] {
        self.model.schema.variable(variable).levels().unwrap_or_default()
    }

    fn is_text(&self, variable: u32) -> bool {
        self.model.schema.column_of(variable).kind == Kind::Category
    }

    /// The numbers that the cells of a category are or spell.
    fn cell_values(&mut self, variable: u32) -> Expr {
        if self.is_text(variable) { self.read(variable, ReadAs::Spelled) } else { self.cells(variable) }
    }

    /// The condition that a variable has this number, or the level with this code.
    pub(super) fn equals(&mut self, variable: u32, value: f64) -> Expr {
        let Some(level) = self.levels(variable).get(value as usize).cloned() else {
            return self.filled(variable).expr.infix(Sign::Equal, value);
        };
        let values = self.level_values(variable);
        let has_one_spelling = !self.spellings_of(variable).contains_key(level.as_str());
        match values[value as usize] {
            None if has_one_spelling && self.is_text(variable) => {
                self.cells(variable).infix(Sign::Equal, Expr::Text(level))
            }
            Some(number) if has_one_spelling && values.iter().filter(|other| **other == Some(number)).count() == 1 => {
                self.cell_values(variable).infix(Sign::Equal, number)
            }
            _ => {
                let codes = self.by_level(variable, |code| Some(code.into()), Expr::Missing);
                self.step(self.phase, &self.name_for("code", variable), String::new(), codes).infix(Sign::Equal, value)
            }
        }
    }

    /// What `value` gives each level's code. A cell matches a level by its text, or else by the number that it spells.
    pub(super) fn by_level(&mut self, variable: u32, value: impl Fn(u32) -> Option<f64>, otherwise: Expr) -> Expr {
        let numbers = self.level_values(variable);
        let spellings = self.spellings_of(variable);
        let (mut by_text, mut by_number) = (Vec::new(), Vec::new());
        for (code, (level, number)) in self.levels(variable).iter().zip(&numbers).enumerate() {
            let Some(value) = value(code as u32) else { continue };
            if self.is_text(variable) {
                for &spelling in spellings.get(level.as_str()).into_iter().flatten() {
                    by_text.push(MapEntry { key: Expr::Text(spelling.to_owned()), value, remark: String::new() });
                }
            }
            // Of levels that spell one number, the last takes the cells that match none of them by text.
            let is_last = !numbers[code + 1..].contains(number);
            match *number {
                Some(number) if is_last => {
                    by_number.push(MapEntry { key: number.into(), value, remark: String::new() })
                }
                _ if self.is_text(variable) => {
                    by_text.push(MapEntry { key: Expr::Text(level.clone()), value, remark: String::new() });
                }
                _ => {}
            }
        }
        let otherwise = map(self.cell_values(variable), by_number, otherwise);
        map(self.cells(variable), by_text, otherwise)
    }

    /// What `value` gives the row's position on an axis, or else `otherwise`.
    fn along(&mut self, axis: &Axis, value: impl Fn(u32) -> Option<f64>, otherwise: Expr) -> Expr {
        let at = |position: u32| value(position).map_or(otherwise.clone(), Expr::from);
        let present = match (axis.codes(), axis.edges()) {
            (_, None) => self.by_level(axis.variable, &value, otherwise.clone()),
            (Some(codes), _) => {
                let entry = |(bin, &code): (u32, &f64)| {
                    Some(MapEntry { key: code.into(), value: value(bin)?, remark: String::new() })
                };
                map(self.raw(axis.variable).expr, (0..).zip(codes).filter_map(entry).collect(), otherwise.clone())
            }
            (None, Some(edges)) => {
                let raw = self.raw(axis.variable).expr;
                let raw = self.part(raw);
                let bins = (0..).zip(&edges).map(|(bin, &edge)| (raw.infix(Sign::AtMost, edge), at(bin)));
                self.cases(bins.collect(), at(edges.len() as u32))
            }
        };
        let specials = (axis.bin_count()..).zip(&axis.special_values);
        let specials = specials.map(|(position, &special)| (self.holds(axis.variable, special), at(position)));
        let present = present.unless(specials.collect());
        self.is_missing(axis.variable).choose(at(axis.size() - 1), present)
    }

    pub(super) fn lookup(&mut self, lookup: &Lookup, text: String) -> Value {
        let schema = &self.model.schema;
        let expr = if let [axis] = &lookup.axes[..] {
            self.along(axis, |position| Some(lookup.get(Some(position.into()))), lookup.prior.into())
        } else {
            let (mut terms, mut stride) = (Vec::new(), 1.0);
            for axis in lookup.axes.iter().rev() {
                let position = self.along(axis, |position| Some(position.into()), Expr::Missing);
                let position = self.step(self.phase, &self.name_for("bin", axis.variable), String::new(), position);
                terms.push(if stride == 1.0 { position } else { position.infix(Sign::Mul, stride) });
                stride *= f64::from(axis.size());
            }
            let key = terms.into_iter().rev().reduce(|key, term| key.infix(Sign::Add, term)).unwrap_or(Expr::Missing);
            let key = self.step(self.phase, &format!("{}_cell", self.prefix), String::new(), key);
            let entries = lookup.cells.iter().map(|cell| {
                let positions = lookup.axes.iter().zip(lookup.positions(cell.key));
                let labels: Vec<String> = positions.map(|(axis, position)| axis.label(position, schema)).collect();
                MapEntry { key: (cell.key as f64).into(), value: cell.value, remark: labels.join(", ") }
            });
            map(key, entries.collect(), lookup.prior.into())
        };
        let expr = self.step(self.phase, &format!("{}_lookup", self.prefix), text, expr);
        Value { expr, range: Range::of(lookup.cells.iter().map(|cell| cell.value).chain([lookup.prior])) }
    }
}

/// The condition that a cell is one of the values, unless there are none.
fn is_among(cells: &Expr, values: &[f64]) -> Option<Expr> {
    values.iter().map(|&value| cells.infix(Sign::Equal, value)).reduce(|any, next| any.infix(Sign::Or, next))
}

/// An [`Expr::Map`], unless it would be empty.
pub(super) fn map(subject: Expr, entries: Vec<MapEntry>, otherwise: Expr) -> Expr {
    if entries.is_empty() { otherwise } else { Expr::Map(Box::new(subject), entries, Box::new(otherwise)) }
}
