//! What all the searches of one fit share: the user's settings, read and checked.

use std::sync::Arc;

use super::config::{Config, Student};
use super::constraints::{Constraints, UserRules};
use super::dates;
use super::entity_table::EntityTable;
use super::map::Map;
use crate::effect::{
    Form, KnotResolution, MainEffects, Shape, banded_formula, carried_bands, special_rules, with_statistics,
};
use crate::formula::{Axis, Bins, Formula, Node, Operators, Spline, Trend};
use crate::options::AutoOptions;
use crate::search::problem::Problem;
use crate::table::history::Role;
use crate::table::{Data, UNSEEN, stats, whole_codes};
use crate::{Error, Result};

/// Without `max_features`, the most features in all, and for each of several classes.
const MOST_FEATURES: usize = 40;
const MOST_FEATURES_PER_CLASS: usize = 20;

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
    /// The variables that tell rows apart, if only by being missing. The coordinates of a map are not among them.
    pub variables: Vec<u32>,
    /// With a history: the comparisons that are tried alongside single columns.
    pub contrasts: Vec<Formula>,
    /// The numbers that look like codes, with a position for each.
    pub codes: Vec<Axis>,
    /// Of a student: its teacher's dispersion.
    pub teacher_noise: Option<f64>,
    /// The variables that this search may not read.
    withheld: &'a [u32],
    searches: bool,
}

impl<'a> Plan<'a> {
    pub fn new(problem: &'a Problem, settings: &AutoOptions) -> Result<Self> {
        let schema = &problem.schema;
        let outputs = problem.objective.outputs();
        let rules = UserRules::new(problem, settings)?;
        let mut fixed = FixedFeatures::read(problem, settings, rules.as_ref())?;
        let fixed_entity_table = fixed.take_entity_table(problem);
        let FixedFeatures { forms: fixed, in_outputs: fixed_in } = fixed;
        // Each of several classes has its own values of a fixed curve, and so a feature of its own.
        let kept: usize = fixed.iter().map(|form| if form.shape == Shape::Plain { 1 } else { outputs }).sum();
        let by_default = MOST_FEATURES.max(MOST_FEATURES_PER_CLASS * outputs);
        let max_features = settings.max_features.unwrap_or(by_default).max(kept);
        let mut constraints = Constraints {
            schema,
            operators: Operators::parse(&settings.operators)?,
            max_complexity: settings.max_complexity,
            max_features,
            per_predictor: fixed.len() + (max_features - kept).div_ceil(outputs).min(1000),
            rules,
            map: None,
        };
        let coordinates = schema.coordinates(settings.coordinates.as_deref())?;
        let map = coordinates.map(|coordinates| Map::new(coordinates, problem));
        // Where no map is allowed, coordinates are numbers like any others.
        constraints.map = map.filter(|map| constraints.admit(&map.form, &problem.data));
        let mut variables = searched_variables(problem);
        let has_variables =
            !variables.is_empty() || schema.variables.iter().any(|variable| variable.vocabulary.is_some());
        variables.retain(|id| constraints.map.as_ref().is_none_or(|map| !map.coordinates.contains(id)));
        let codes = schema.ids().filter_map(|variable| code_axis(problem, variable)).collect();
        let mut initial = read_forms(problem, &settings.initial_features)?;
        // Every text is offered its tokens anyway.
        initial.retain(|form| !matches!(form.shape, Shape::Tokens(..)));
        let effort = settings.effort;
        let (low, high) = stats::range(&problem.target.column(0));
        let searches = effort > 0.0 && has_variables && (low < high || problem.task().is_classification());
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
            withheld: &[],
            searches,
        })
    }

    /// The plan of a search for something other than the target, to which none of the user's constraints apply.
    pub fn unconstrained(problem: &'a Problem) -> Result<Self> {
        let coordinates = problem.options.auto().and_then(|settings| settings.coordinates.clone());
        Self::new(problem, &AutoOptions { coordinates, ..AutoOptions::default() })
    }

    /// The plan of the search without this fold's test rows. One past the last fold is the search of all rows.
    pub fn of_fold(&self, fold: usize) -> Self {
        let withheld = self.problem.withheld.get(fold).map_or(&[][..], Vec::as_slice);
        let mut plan = Self { withheld, ..self.clone() };
        plan.variables.retain(|id| !withheld.contains(id));
        plan.contrasts.retain(|contrast| contrast.variables().iter().all(|id| !withheld.contains(id)));
        plan
    }

    /// The fixed features of one linear predictor.
    pub fn fixed_of(&self, output: usize) -> impl Iterator<Item = &Form> {
        self.fixed.iter().zip(&self.fixed_in).filter(move |(_, outputs)| outputs[output]).map(|(form, _)| form)
    }

    /// Where least squares may not use curves: the same plan with every form allowed. Closed forms then imitate the
    /// model of that plan, since those that bend to the target itself also bend to its noise.
    pub fn teacher(&self) -> Option<Self> {
        let is_needed = self.searches() && !self.constraints.operators.curve && self.problem.objective.is_quadratic();
        if !is_needed {
            return None;
        }
        let operators = Operators::parse(&["all"]).ok()?;
        let max_complexity = AutoOptions::default().max_complexity;
        let per_predictor = self.fixed.len() + MOST_FEATURES;
        let constraints = Constraints {
            operators,
            max_complexity,
            max_features: per_predictor,
            per_predictor,
            ..self.constraints.clone()
        };
        Some(Self { constraints, ..self.clone() })
    }

    /// The plan for imitating a teacher that leaves this `noise`. The teacher has kept chance out, so formulas are
    /// cheap.
    pub fn student(&self, noise: f64) -> Self {
        let mut config = self.config.clone();
        let Student { penalty, ridge, .. } = config.student;
        config.formulas.penalty.1 = penalty;
        config.formulas.ridge.0 = ridge;
        config.formulas.robustness = 0.0;
        config.margin = 0.0;
        Self { config, teacher_noise: Some(noise), ..self.clone() }
    }

    /// Whether a form passes the gate on these rows. The column that names the entities enters only their own table,
    /// and a place only its map.
    pub fn admits(&self, form: &Form, data: &Data) -> bool {
        let is_barred = |id: &u32| self.problem.units.identifiers.contains(id) || self.withheld.contains(id);
        !form.variables().iter().any(is_barred) && self.constraints.admit(form, data)
    }

    pub fn is_map(&self, form: &Form) -> bool {
        self.constraints.map.as_ref().is_some_and(|map| map.is(form))
    }

    /// The resolutions at which a curve or surface may get its detail. They have the same knots.
    pub fn detailed_resolutions(&self, form: &Form) -> Vec<KnotResolution> {
        if self.is_map(form) {
            return vec![KnotResolution::Map];
        }
        [true, false].map(|has_corners| KnotResolution::Detailed { has_corners }).to_vec()
    }

    /// An interaction holds only what its sides do together. It takes in a side's own effect only where no other
    /// feature would: in a map, along a monotonic constraint, and where the user fixes it without that side's curve or
    /// table.
    pub fn main_effects_in(&self, form: &Form) -> MainEffects {
        let sides = form.arguments();
        if sides.len() < 2 || form.factor.is_some() || self.is_map(form) || !self.constraints.operators.curve {
            return MainEffects::default();
        }
        let is_fixed = self.fixed.iter().any(|fixed| fixed.fingerprint() == form.fingerprint());
        let slopes = self.constraints.slopes(form);
        let is_held = |side: usize| {
            let has_own_feature =
                self.fixed.iter().any(|fixed| fixed.factor.is_none() && fixed.arguments() == sides[side..=side]);
            (is_fixed && !has_own_feature) || slopes.get(side).is_some_and(|&slope| slope != Trend::Flat)
        };
        MainEffects { left_out: (0..sides.len()).filter(|&side| !is_held(side)).collect() }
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
        self.searches
    }

    /// The fixed features that are closed forms.
    pub fn fixed_closed_forms(&self) -> Vec<Formula> {
        self.fixed.iter().filter(|form| form.shape == Shape::Plain).filter_map(|form| form.factor.clone()).collect()
    }
}

/// The user's features to keep, each once.
struct FixedFeatures {
    forms: Vec<Form>,
    /// For each form, whether each linear predictor has it.
    in_outputs: Vec<Vec<bool>>,
}

impl FixedFeatures {
    /// Reads them, refuses any that breaks the `rules`, and adds the rules for special values that new ones need.
    fn read(problem: &Problem, settings: &AutoOptions, rules: Option<&UserRules>) -> Result<Self> {
        let outputs = problem.objective.outputs();
        let inherited = problem.context.inherited.as_ref();
        let mut forms: Vec<Form> = Vec::new();
        let mut in_outputs: Vec<Vec<bool>> = Vec::new();
        for (position, text) in settings.fixed_features.iter().enumerate() {
            let mut form = read_form(problem, text)?;
            if let Some(inherited) = inherited
                && let Some(Some(old)) = inherited.splines.get(position)
            {
                form.jumps.clone_from(&old.jumps);
                form.bands = carried_bands(&form, &problem.schema, old, &inherited.schema).map(Arc::new).or(form.bands);
            }
            if let Some(breach) = rules.and_then(|rules| rules.breach_of_fixed(&form)) {
                return Err(Error::Usage(format!("cannot fit the formula {text:?}: {breach}")));
            }
            // Several features of one column become the same bands, whatever jumps they had.
            let is_same = |known: &Form| {
                *known == form || (form.bands.is_some() && known.bands == form.bands && known.factor == form.factor)
            };
            let place = forms.iter().position(is_same).unwrap_or(forms.len());
            if place == forms.len() {
                forms.push(form);
                in_outputs.push(vec![false; outputs]);
            }
            let classes = inherited.and_then(|inherited| inherited.classes.get(position));
            let classes = classes.filter(|classes| outputs > 1 && !classes.is_empty());
            for (output, has_it) in in_outputs[place].iter_mut().enumerate() {
                *has_it |= classes.is_none_or(|classes| classes.contains(&problem.target_info.classes[output]));
            }
        }
        let kept = inherited.map_or(0, |inherited| inherited.classes.len());
        let new = read_forms(problem, settings.fixed_features.get(kept..).unwrap_or_default())?;
        forms.extend(special_rules(&new, &forms, &problem.schema, &problem.data));
        in_outputs.resize(forms.len(), vec![true; outputs]);
        Ok(Self { forms, in_outputs })
    }

    /// Takes out the table of the entities, unless it is the only feature.
    fn take_entity_table(&mut self, problem: &Problem) -> Option<Form> {
        let position = self.forms.iter().position(|form| EntityTable::is_its_form(form, problem))?;
        if self.forms.len() == 1 {
            return None;
        }
        self.in_outputs.remove(position);
        let variable = self.forms.remove(position).variables()[0];
        Some(Form::by_value(variable, &problem.schema, &problem.data))
    }
}

fn read_form(problem: &Problem, text: &str) -> Result<Form> {
    let Problem { schema, data, .. } = problem;
    let mut formula = Formula::parse_with_blanks(text, schema)?;
    if problem.context.facts.is_banded {
        if let Some(sum) = formula.token_sum() {
            formula = table_of_whole_texts(problem, sum.variable).ok_or_else(|| {
                Error::Usage(format!("{text} cannot be cut into bands, since few rows share a whole text; drop it"))
            })?;
        }
        let given = problem.options.auto().and_then(|settings| settings.coordinates.as_deref());
        let is_map = schema.coordinates(given)?.is_some_and(|place| is_surface_of(&formula, place));
        formula = Formula::parse_with_blanks(&banded_formula(&formula, is_map, schema), schema)?;
    }
    let formula = with_statistics(&formula, schema, data, problem.weights.as_deref());
    Form::read(&formula, schema, data)
}

/// The category that stands for a variable of tokens in a banded model, if most of its texts are among the levels.
fn table_of_whole_texts(problem: &Problem, tokens: u32) -> Option<Formula> {
    let schema = &problem.schema;
    let whole = schema.variables_of(schema.variable(tokens).column).start as u32;
    schema.variable(whole).levels()?;
    let codes = problem.data.raw(whole);
    let unknown = codes.iter().filter(|&&code| code <= UNSEEN).count();
    let known = codes.iter().filter(|&&code| code > UNSEEN).count();
    (known > unknown).then(|| Formula::variable(whole))
}

fn is_surface_of(formula: &Formula, variables: [u32; 2]) -> bool {
    let has_side = |spline: &Spline, id: u32| spline.sides.iter().any(|side| side.argument() == Formula::variable(id));
    matches!(formula.nodes(), [Node::Spline(spline)] if variables.into_iter().all(|id| has_side(spline, id)))
}

fn read_forms(problem: &Problem, texts: &[String]) -> Result<Vec<Form>> {
    texts.iter().map(|text| read_form(problem, text)).collect()
}

/// As [`Plan::variables`].
fn searched_variables(problem: &Problem) -> Vec<u32> {
    let schema = &problem.schema;
    let gaps = schema.with_gaps();
    schema
        .ids()
        .filter(|&id| (schema.variable(id).varies() && dates::is_offered(id, schema)) || gaps.contains(&id))
        .filter(|id| !problem.units.identifiers.contains(id))
        .filter(|&id| schema.origin(id).past().is_none_or(|past| past.role == Role::Input))
        .collect()
}

/// An axis with a position for each value, if the variable looks like a code.
fn code_axis(problem: &Problem, variable: u32) -> Option<Axis> {
    let codes = whole_codes(&problem.schema, &problem.data, variable)?;
    Some(Axis::new(variable, Bins::Values(codes), &problem.schema))
}
