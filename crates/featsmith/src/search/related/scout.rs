//! Finds the aggregates that a search of some rows should see.

use super::evolution::Evolution;
use super::extend_with_new;
use super::gain::Residuals;
use super::workshop::Workshop;
use crate::Result;
use crate::control::Watch;
use crate::random::Rng;
use crate::search::auto::{Pilot, pilot_of_columns};
use crate::search::problem::Problem;
use crate::table::related::Aggregate;
use crate::table::{Column, gather};

/// The aggregates that a round may add.
const PICKS: usize = 8;

pub(super) struct Scout<'a> {
    pub workshop: &'a Workshop<'a>,
    /// The sampled main rows, and those of them whose targets this scout may read.
    pub sample: &'a Problem,
    pub rows: &'a [u32],
    pub watch: &'a Watch,
}

impl Scout<'_> {
    /// Each round fits a rough model of the aggregates so far, keeps those that it uses, and evolves more against its
    /// residuals.
    pub fn run(&self, mut aggregates: Vec<Aggregate>, rounds: usize, rng: &mut Rng) -> Result<Vec<Aggregate>> {
        if self.rows.len() < 2 {
            return Ok(aggregates);
        }
        for _ in 0..rounds {
            let problem = self.problem_with(&aggregates)?;
            let Some(pilot) = pilot_of_columns(&problem, self.watch) else { break };
            keep_used(&mut aggregates, &pilot, &problem);
            let residuals = Residuals::new(&pilot.remainder(&problem), pilot.features(), self.rows, self.sample.rows());
            let evolution = Evolution::new(self.workshop, residuals, &aggregates, rng)?;
            let picks = evolution.pick(PICKS, rng, self.watch)?;
            if picks.is_empty() {
                break;
            }
            extend_with_new(&mut aggregates, picks);
        }
        Ok(aggregates)
    }

    /// The scout's rows, with these aggregates beside the columns that they have.
    fn problem_with(&self, aggregates: &[Aggregate]) -> Result<Problem> {
        let mut problem = self.sample.part(self.rows, self.sample.weights_of(self.rows));
        let given = problem.schema.related.iter().flat_map(|relations| &relations.variables);
        let is_new = |aggregate: &&Aggregate| given.clone().all(|variable| variable.aggregate != **aggregate);
        let variables: Vec<_> =
            aggregates.iter().filter(is_new).map(|new| self.workshop.variable(new.clone())).collect();
        let mut columns = Vec::new();
        for variable in &variables {
            let values = self.workshop.values(&variable.aggregate)?;
            columns.push(Column::numbers(&variable.name, gather(&values, self.rows)));
        }
        problem.add_variables(variables, columns)?;
        Ok(problem)
    }
}

fn keep_used(aggregates: &mut Vec<Aggregate>, pilot: &Pilot, problem: &Problem) {
    let used: Vec<_> = pilot.variables().filter_map(|id| problem.schema.origin(id).related()).collect();
    aggregates.retain(|aggregate| used.iter().any(|variable| variable.aggregate == *aggregate));
}
