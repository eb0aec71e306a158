//! What all the searches of one fit share: the user's settings, read and checked.

use super::config::{Config, Student};
use super::constraints::{Constraints, Rules};
use super::dates;
use super::entity_table::EntityTable;
use crate::effect::{Form, Shape, special_rules, with_statistics};
use crate::formula::{Axis, Bins, Formula, Operators};
use crate::options::AutoOptions;
use crate::search::problem::Problem;
use crate::table::{Data, whole_codes};
use crate::{Error, Result};

/// Without `max_features`, the most features in all, and for each of several classes.
const MOST_FEATURES: (usize, usize) = (40, 20);

#[derive(Clone)]
pub(super) struct Plan<'a> {
    pub problem: &'a Problem,
    pub config: Config,
    pub constraints: Constraints<'a>,
    pub effort: f64,
    /// The user's features to keep, and to start from.
    pub fixed: Vec<Form>,
    pub initial: Vec<Form>,
    /// For each fixed feature, whether each linear predictor has it.
    fixed_in: Vec<Vec<bool>>,
    /// A fixed table of the entities, which is kept apart from the others and fitted last.
    pub fixed_entity_table: Option<Form>,
    /// The variables that tell rows apart, if only by being missing.
    pub variables: Vec<u32>,
    /// With a history: the comparisons that are tried alongside single columns.
    pub contrasts: Vec<Formula>,
    /// The numbers that look like codes, with a position for each.
    pub codes: Vec<Axis>,
    /// Of a student: its teacher's dispersion.
    pub teacher_noise: Option<f64>,
}

impl<'a> Plan<'a> {
    pub fn new(problem: &'a Problem, settings: &AutoOptions) -> Result<Self> {
        let (schema, data) = (&problem.schema, &problem.data);
        let read = |text: &String| {
            let formula = Formula::parse_with_blanks(text, schema)?;
            Form::read(&with_statistics(&formula, schema, data, problem.weights.as_deref()), schema, data)
        };
        let (rules, outputs, gaps) = (Rules::new(problem, settings)?, problem.objective.outputs(), schema.with_gaps());
        let (mut fixed, mut fixed_in): (Vec<Form>, Vec<Vec<bool>>) = Default::default();
        for (position, text) in settings.fixed_features.iter().enumerate() {
            let form = read(text)?;
            if let Some(breach) = rules.as_ref().and_then(|rules| rules.breach(&form)) {
                return Err(Error::Usage(format!("cannot fit the formula {text:?}: {breach}")));
            }
            let at = fixed.iter().position(|known| *known == form).unwrap_or(fixed.len());
            fixed.extend((at == fixed.len()).then_some(form));
            fixed_in.resize(fixed.len(), vec![false; outputs]);
            let classes = settings.inherited.as_ref().and_then(|own| own.classes.get(position));
            let classes = classes.filter(|classes| outputs > 1 && !classes.is_empty());
            for (output, has_it) in fixed_in[at].iter_mut().enumerate() {
                *has_it |= classes.is_none_or(|classes| classes.contains(&problem.target_info.classes[output]));
            }
        }
        let inherited = settings.inherited.as_ref().map_or(0, |inherited| inherited.classes.len());
        let new = settings.fixed_features.iter().skip(inherited).map(read).collect::<Result<Vec<_>>>()?;
        fixed.extend(special_rules(&new, &fixed, schema, data));
        fixed_in.resize(fixed.len(), vec![true; outputs]);
        let entity_table = fixed.iter().position(|form| EntityTable::is_one(form, problem));
        let fixed_entity_table = entity_table.filter(|_| fixed.len() > 1).map(|position| {
            fixed_in.remove(position);
            Form::by_value(fixed.remove(position).variables()[0], schema, data)
        });
        // Each of several classes has its own values of a fixed curve, and so a feature of its own.
        let kept: usize = fixed.iter().map(|form| if form.shape == Shape::Plain { 1 } else { outputs }).sum();
        let max_features = settings.max_features.unwrap_or(MOST_FEATURES.0.max(MOST_FEATURES.1 * outputs)).max(kept);
        let constraints = Constraints {
            schema,
            operators: Operators::parse(&settings.operators)?,
            max_complexity: settings.max_complexity,
            max_features,
            per_predictor: fixed.len() + (max_features - kept).div_ceil(outputs).min(1000),
            rules,
        };
        let variables = schema
            .ids()
            .filter(|&id| (schema.variable(id).varies() && dates::is_offered(id, schema)) || gaps.contains(&id))
            .filter(|id| !problem.units.identifiers.contains(id))
            .collect();
        let axis = |variable| Some(Axis::new(variable, Bins::Values(whole_codes(schema, data, variable)?), schema));
        let codes = schema.ids().filter_map(axis).collect();
        let (initial, effort) = (settings.initial_features.iter().map(read).collect::<Result<_>>()?, settings.effort);
        Ok(Self {
            problem,
            config: Config::load()?.at_effort(effort),
            constraints,
            effort,
            fixed,
            initial,
            fixed_in,
            fixed_entity_table,
            variables,
            contrasts: dates::contrasts(schema),
            codes,
            teacher_noise: None,
        })
    }

    /// The plan of a search for something other than the target, to which none of the user's settings apply.
    pub fn unconstrained(problem: &'a Problem) -> Result<Self> {
        Self::new(problem, &AutoOptions::default())
    }

    /// The fixed features of one linear predictor.
    pub fn fixed_of(&self, output: usize) -> impl Iterator<Item = &Form> {
        self.fixed.iter().zip(&self.fixed_in).filter(move |(_, outputs)| outputs[output]).map(|(form, _)| form)
    }

    /// Where least squares may not use curves: the same plan with every form allowed. Closed forms then imitate the
    /// model of that plan, since those that bend to the target itself also bend to its noise.
    pub fn teacher(&self) -> Option<Self> {
        let is_needed = self.searches() && !self.constraints.operators.curve && self.problem.objective.is_quadratic();
        let operators = Operators::parse(&["all"]).ok().filter(|_| is_needed)?;
        let (max_complexity, per_predictor) =
            (AutoOptions::default().max_complexity, self.fixed.len() + MOST_FEATURES.0);
        let constraints = Constraints {
            operators,
            max_complexity,
            max_features: per_predictor,
            per_predictor,
            ..self.constraints.clone()
        };
        Some(Self { constraints, ..self.clone() })
    }

    /// The plan for imitating a teacher that leaves this `noise`. The teacher has kept chance out, so formulas are cheap.
    pub fn student(&self, noise: f64) -> Self {
        let mut config = self.config.clone();
        let Student { penalty, ridge, .. } = config.student;
        (config.formulas.penalty.1, config.formulas.ridge.0, config.formulas.robustness) = (penalty, ridge, 0.0);
        Self { config: Config { margin: 0.0, ..config }, teacher_noise: Some(noise), ..self.clone() }
    }

    /// Whether a form passes the gate on these rows. The column that names the entities enters only their own table.
    pub fn admits(&self, form: &Form, data: &Data) -> bool {
        let names_entities = form.variables().iter().any(|id| self.problem.units.identifiers.contains(id));
        !names_entities && self.constraints.admit(form, data)
    }

    /// Whether no fixed feature has a curve, a surface or a table.
    pub fn fixes_only_closed_forms(&self) -> bool {
        self.fixed.iter().all(|form| form.shape == Shape::Plain)
    }

    /// The rounds of one search, each of which is a step of progress.
    pub fn rounds(&self) -> usize {
        (self.config.rounds * self.effort).ceil().min(1e9) as usize
    }

    /// Whether there is anything to search for.
    pub fn searches(&self) -> bool {
        let (low, high) = crate::table::stats::range(&self.problem.target.column(0));
        self.effort > 0.0 && !self.variables.is_empty() && (low < high || self.problem.objective.has_classes())
    }
}
