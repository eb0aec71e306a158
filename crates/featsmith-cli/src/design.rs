//! The weights, groups and order of a fit, which its model remembers for `refit` and `score`.

use clap::Args;
use featsmith::model::Model;
use featsmith::options::FittedWith;
use featsmith_io::{Error, Result, Roles};
use serde_json::{Value, json};

use crate::output::tell;

/// The key in [`Model::reading`].
const KEY: &str = "design";

/// How the rows are weighed and put into folds.
#[derive(Args, Clone)]
pub struct DesignArgs {
    /// Weigh each row by this column, which is no input
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    pub weight: Option<String>,
    /// Keep rows that agree in this column in one fold; it is no input (repeatable)
    #[arg(long, value_name = "COL", help_heading = "Columns", conflicts_with_all = ["order_by", "ordered"])]
    pub group: Vec<String>,
    /// Validate forward only, in the order of this column
    #[arg(long, value_name = "COL", help_heading = "Columns", conflicts_with = "ordered")]
    pub order_by: Option<String>,
    /// Validate forward only, in the order of the rows
    #[arg(long, help_heading = "Columns")]
    pub ordered: bool,
}

impl DesignArgs {
    /// What the command remembers of a model's fit. It is empty where Python fitted the model.
    pub fn of(model: &Model) -> Self {
        let remembered = &model.reading[KEY];
        let name = |value: &Value| value.as_str().map(str::to_owned);
        Self {
            weight: name(&remembered["weight"]),
            group: remembered["group"].as_array().into_iter().flatten().filter_map(name).collect(),
            order_by: name(&remembered["order_by"]),
            ordered: remembered["ordered"] == true,
        }
    }

    /// Records it in a model's `reading`, under the names that the file gave to the `roles`.
    pub fn remember(&self, roles: &Roles, reading: &mut Value) {
        if self.weight.is_some() || self.has_split() {
            reading[KEY] = json!({ "weight": roles.weight, "group": roles.groups, "order_by": roles.order, "ordered": self.ordered });
        }
    }

    /// Whether a flag says how the folds are made.
    pub fn has_split(&self) -> bool {
        !self.group.is_empty() || self.order_by.is_some() || self.ordered
    }

    pub fn fitted_with(&self) -> FittedWith {
        FittedWith {
            weights: self.weight.is_some(),
            groups: !self.group.is_empty(),
            order: self.order_by.is_some() || self.ordered,
        }
    }

    /// The design of a refit: these flags, and the model's where they are silent. An empty name says that there is none.
    pub fn or_that_of(&self, model: &Model) -> Result<Self> {
        let remembered = Self::of(model);
        let fitted_with = model.facts.fitted_with;
        let mut design = self.clone();
        if self.weight.is_none() && fitted_with.weights {
            let name = remembered.weight.clone().ok_or_else(|| unknown("weights", "--weight"))?;
            tell_of_weights(&name);
            design.weight = Some(name);
        }
        if !self.has_split() && fitted_with.groups {
            if remembered.group.is_empty() {
                return Err(unknown("groups", "--group"));
            }
            let names = remembered.group.join("`, `");
            tell("note", format!("the rows are grouped by `{names}`, as in the fit; --group= leaves that out"));
            design.group = remembered.group;
        } else if !self.has_split() && fitted_with.order {
            let order = match &remembered.order_by {
                Some(name) => format!("by `{name}`"),
                None if remembered.ordered => "by their position".to_owned(),
                None => return Err(unknown("rows in order", "--order-by")),
            };
            tell("note", format!("the rows are ordered {order}, as in the fit; --order-by= leaves that out"));
            (design.order_by, design.ordered) = (remembered.order_by, remembered.ordered);
        }
        design.weight.take_if(|name| name.is_empty());
        design.order_by.take_if(|name| name.is_empty());
        design.group.retain(|name| !name.is_empty());
        Ok(design)
    }
}

/// Says that a column of weights is used though no flag names it.
pub fn tell_of_weights(name: &str) {
    tell("note", format!("the rows are weighed by `{name}`, as in the fit; --weight= weighs them alike"));
}

fn unknown(what: &str, flag: &str) -> Error {
    Error::usage(format!(
        "the model was fitted with {what}, but does not know their column; name it with {flag}, or pass {flag}= for none"
    ))
}
