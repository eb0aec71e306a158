//! A fit and its features as JSON records.

use serde_json::{Map, Value, json};

use super::{spline_text, token_text};
use crate::formula::Lookup;
use crate::model::Model;

impl Model {
    /// The link, the intercepts and the held-out scores, as JSON. `intercept` is a number, a list with one for
    /// each of several classes, or null.
    pub fn fit_record(&self) -> Value {
        let link = match self.linear() {
            Some(linear) => Some(linear.link),
            None => self.objective().ok().map(|objective| objective.link()),
        };
        let mut scores = Map::new();
        for score in &self.evidence.scores {
            if let Some(validation) = score.validation {
                scores.insert(score.metric.clone(), json!(validation));
            }
        }
        json!({
            "link": link,
            "intercept": self.stated_linear().map(|linear| one_or_all(&linear.intercepts)),
            "scores": Value::Object(scores),
            "readable_score": self.evidence.in_force().readable,
        })
    }

    /// One JSON object for each feature. `coef` is a number, a list with one for each of several classes, or null.
    pub fn feature_records(&self) -> Value {
        (0..self.features().len()).map(|position| self.feature_record(position)).collect()
    }

    fn feature_record(&self, position: usize) -> Value {
        let feature = &self.features()[position];
        let coef = self.coefs(position).map(|coefs| one_or_all(&coefs));
        let limits = if self.options.clip { feature.limits } else { None };
        let tables = feature.formula.lookups().map(|lookup| self.table_record(lookup));
        let splines = feature.formula.splines().map(|spline| spline_text::record(spline, &self.schema));
        let tokens = feature.formula.token_sum().map(|sum| token_text::record(sum, &self.schema));
        json!({
            "name": feature.name,
            "formula": feature.formula.text(&self.schema),
            "columns": feature.formula.columns(&self.schema),
            "complexity": feature.formula.complexity(),
            "kind": feature.formula.kind().name(),
            "importance": feature.importance,
            "coef": coef,
            "range": feature.range,
            "limits": limits,
            "tables": tables.chain(splines).chain(tokens).collect::<Vec<_>>(),
            "islands": feature.islands,
        })
    }

    fn table_record(&self, lookup: &Lookup) -> Value {
        let cells = lookup.cells.iter().map(|cell| {
            let positions = lookup.axes.iter().zip(lookup.positions(cell.key));
            let levels: Vec<String> = positions.map(|(axis, position)| axis.label(position, &self.schema)).collect();
            json!({ "levels": levels, "value": cell.value, "rows": cell.rows })
        });
        let columns: Vec<String> = lookup.axes.iter().map(|axis| self.schema.origin(axis.variable).name()).collect();
        json!({ "columns": columns, "cells": cells.collect::<Vec<_>>(), "prior": lookup.prior })
    }
}

fn one_or_all(values: &[f64]) -> Value {
    if let [only] = values { json!(only) } else { json!(values) }
}
