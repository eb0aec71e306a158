//! The parts that the user gives to columns.

use crate::error::Result;
use crate::reader::Reader;

/// The columns that the user named. [`learn`](crate::learn()) rewrites each name to the file's own spelling.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// Rows without a value here are dropped, unless there is a `time`.
    pub target: Option<String>,
    /// Rows with 0 here are dropped unread.
    pub weight: Option<String>,
    /// The column that predictions are proportional to.
    pub exposure: Option<String>,
    /// The column that is added to the linear predictor.
    pub offset: Option<String>,
    /// The column that orders the rows.
    pub order: Option<String>,
    /// The column of dates of a history.
    pub time: Option<String>,
    /// The columns that name a series.
    pub series: Vec<String>,
    /// Columns of group labels.
    pub groups: Vec<String>,
    /// Columns that may mix numbers and words.
    pub categorical: Vec<String>,
    /// Columns in which nothing is an error.
    pub ignore: Vec<String>,
    /// Columns that may link it to another table, if the file has them. They keep their case and all their digits.
    pub keys: Vec<String>,
    /// Whether any column of whole numbers may be such a key.
    pub keeps_long_codes: bool,
    /// If given, all other columns are ignored.
    pub only: Option<Vec<String>>,
}

impl Roles {
    pub(super) fn names(&mut self) -> impl Iterator<Item = &mut String> {
        let single = self.target.iter_mut().chain(&mut self.weight).chain(&mut self.order);
        let single =
            single.chain(&mut self.exposure).chain(&mut self.offset).chain(&mut self.time).chain(&mut self.series);
        single.chain(&mut self.groups).chain(&mut self.categorical).chain(&mut self.ignore)
    }

    /// Rewrites each name to the file's spelling, and adds the columns that the file declares to be categories.
    pub(super) fn match_columns(&mut self, reader: &Reader) -> Result<()> {
        let columns = reader.find(self.names().map(|name| name.as_str()))?;
        for (name, column) in self.names().zip(columns) {
            name.clone_from(&reader.headings[column].name);
        }
        if let Some(only) = &self.only {
            let others = reader.names().filter(|name| only.iter().all(|kept| kept != name));
            self.ignore.extend(others.map(str::to_owned));
        }
        for heading in reader.headings.iter().filter(|heading| heading.is_coded) {
            let has_role = self.names().any(|name| *name == heading.name);
            if !has_role || self.target.as_ref() == Some(&heading.name) {
                self.categorical.push(heading.name.clone());
            }
        }
        Ok(())
    }

    /// Whether the column's role needs its levels, however many they are.
    pub(super) fn needs_levels(&self, name: &str) -> bool {
        let mut names = self.target.iter().chain(&self.order).chain(&self.groups).chain(&self.categorical);
        names.any(|needed| needed == name)
    }

    /// Whether the column's role may need it as numbers.
    pub(super) fn needs_values(&self, name: &str) -> bool {
        let roles = [&self.target, &self.weight, &self.exposure, &self.offset, &self.order, &self.time];
        roles.iter().any(|role| role.as_deref() == Some(name))
    }
}
