//! The form in which a problem goes to another process.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Problem, RowOrigin};
use crate::Result;
use crate::model::{Decision, Observed};
use crate::objective::Objective;
use crate::options::{FitContext, FitFacts, Options};
use crate::search::monotony::Monotony;
use crate::table::{Bags, Data, Fold, FoldRule, SamplingUnits, Schema, Target, TargetInfo};

/// A problem on its way to another process.
#[derive(Serialize, Deserialize)]
pub(in crate::search) struct Packed {
    options: Options,
    facts: FitFacts,
    schema: Schema,
    columns: Vec<Arc<Vec<f64>>>,
    bags: Vec<(u32, Arc<Bags>)>,
    target_info: TargetInfo,
    target: Target,
    weights: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
    trials: Vec<Fold>,
    withheld: Vec<Vec<u32>>,
    units: SamplingUnits,
}

impl Problem {
    /// What another process needs to search it.
    pub fn packed(&self) -> Packed {
        Packed {
            options: self.options.clone(),
            facts: self.context.facts,
            schema: self.schema.clone(),
            columns: self.data.to_columns(),
            bags: self.data.to_bags(),
            target_info: self.target_info.clone(),
            target: self.target.clone(),
            weights: self.weights.clone(),
            offsets: self.offsets.clone(),
            trials: self.trials.clone(),
            withheld: self.withheld.clone(),
            units: self.units.clone(),
        }
    }
}

impl Packed {
    /// The problem, without what only the driver reads.
    pub fn unpacked(self) -> Result<Problem> {
        let Self {
            options,
            facts,
            schema,
            columns,
            bags,
            target_info,
            target,
            weights,
            offsets,
            trials,
            withheld,
            units,
        } = self;
        let objective = Objective::new(&options.objective, target_info.classes.len())?;
        Ok(Problem {
            data: Data::new(columns, target.rows(), &schema).with_bags(bags),
            observed: Observed::new(&objective, target.take(&[]), None, Default::default()),
            objective,
            offsets,
            decision: Decision::new(&options, &target_info)?,
            monotony: Monotony::new(&options, &schema, &target_info)?,
            folds: Vec::new(),
            fold_rule: FoldRule::Given,
            units,
            origin: RowOrigin::default(),
            options,
            context: FitContext::from(facts),
            schema,
            target_info,
            target,
            weights,
            trials,
            withheld,
        })
    }
}
