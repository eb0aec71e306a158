//! What an effect looks at, apart from any rows and values.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::tokens::TokenChoice;
use crate::formula::{Axis, Bins, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::table::{Data, Domain, Schema, stats, whole_codes};
use crate::{Error, Result};

/// The bins of a many-valued number in a table that the user asks for.
const TABLE_BINS: usize = 8;

/// How closely a curve or a surface may follow the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum KnotResolution {
    /// Few knots, under a prior that prefers gentle bends.
    Smooth,
    /// More knots, under a prior that allows corners.
    Fine,
    /// So many knots that it would be too slow to solve with the other effects, and whether the prior allows corners.
    Detailed {
        /// Otherwise it prefers gentle bends.
        has_corners: bool,
    },
    /// Still more, for a surface that stands alone for a place. Its prior allows corners.
    Map,
}

/// The fitted part of an effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// One coefficient.
    Plain,
    /// A curve of one argument, or a surface of two. A bare category is an argument too.
    Spline(Vec<Formula>, KnotResolution),
    /// A value for each cell.
    Table(Vec<Axis>),
    /// A value for each chosen token of this variable, which a row adds up.
    Tokens(u32, TokenChoice),
}

/// A shape, times a closed form where it has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    /// The closed form.
    pub factor: Option<Formula>,
    /// What is fitted.
    pub shape: Shape,
    /// As [`crate::formula::Spline::jumps`], of a curve that is fitted anew.
    pub jumps: Vec<[f64; 2]>,
    /// The bands, without values, that its curve or surface is to become. It is fitted as those once they have patches.
    pub bands: Option<Arc<Spline>>,
}

impl Form {
    /// A shape with no factor.
    pub fn bare(shape: Shape) -> Self {
        Self { factor: None, shape, jumps: Vec::new(), bands: None }
    }

    /// A closed form with one coefficient.
    pub fn plain(formula: Formula) -> Self {
        Self { factor: Some(formula), ..Self::bare(Shape::Plain) }
    }

    /// A table.
    pub fn table(axes: Vec<Axis>) -> Self {
        Self::bare(Shape::Table(axes))
    }

    /// A table with a cell for each level or value of one variable on these rows.
    pub fn by_value(variable: u32, schema: &Schema, data: &Data) -> Self {
        if schema.variable(variable).levels().is_some() {
            return Self::of(vec![Formula::variable(variable)], schema);
        }
        let mut values = stats::sorted(data.numbers(variable));
        values.dedup();
        Self::table(vec![Axis { is_exact: true, ..Axis::new(variable, Bins::Values(values), schema) }])
    }

    /// A smooth curve or surface of the arguments, or a table where all of them are categories.
    pub fn of(mut arguments: Vec<Formula>, schema: &Schema) -> Self {
        arguments.sort_by_key(Formula::variables);
        let axes: Option<Vec<Axis>> = arguments.iter().map(|argument| category_axis(argument, schema)).collect();
        match axes {
            Some(axes) => Self::table(axes),
            None => Self::bare(Shape::Spline(arguments, KnotResolution::Smooth)),
        }
    }

    /// The form of a user's formula, which is a closed form times at most one curve or surface, or times tables.
    /// Several tables become one.
    pub fn read(formula: &Formula, schema: &Schema, data: &Data) -> Result<Self> {
        if let Some(sum) = formula.token_sum() {
            return Ok(Self::of_tokens(sum.variable, TokenChoice::All));
        }
        if !has_fitted_values(formula) {
            return Ok(Self::plain(formula.clone()));
        }
        let (fitted, closed): (Vec<Formula>, Vec<Formula>) = formula.factors().into_iter().partition(has_fitted_values);
        let refusal = |why: &str| Error::Usage(format!("cannot fit the formula {:?}: {why}", formula.text(schema)));
        let shape = match fitted[0].nodes() {
            [Node::Spline(spline)] if fitted.len() == 1 => {
                Shape::Spline(spline.sides.iter().map(Side::argument).collect(), KnotResolution::Smooth)
            }
            _ if fitted.iter().all(|factor| matches!(factor.nodes(), [Node::Lookup(_)])) => {
                let mut variables: Vec<u32> = fitted.iter().flat_map(Formula::variables).collect();
                let mut seen = HashSet::new();
                variables.retain(|&id| seen.insert(id));
                let axes: Vec<Axis> = variables.into_iter().map(|id| natural_axis(id, schema, data)).collect();
                if Lookup::key_count(&axes).is_none() {
                    return Err(refusal("its table has too many cells"));
                }
                Shape::Table(axes)
            }
            _ => return Err(refusal("a curve, surface or lookup stands alone, or is multiplied by a closed form")),
        };
        let bands = formula.splines().find(|spline| spline.is_banded()).cloned().map(Arc::new);
        Ok(Self { factor: Formula::product(closed), shape, jumps: formula.jumps(), bands })
    }

    /// What its shape is a function of.
    pub fn arguments(&self) -> Vec<Formula> {
        match &self.shape {
            Shape::Plain => Vec::new(),
            Shape::Spline(arguments, _) => arguments.clone(),
            Shape::Table(axes) => axes.iter().map(|axis| Formula::variable(axis.variable)).collect(),
            Shape::Tokens(variable, _) => vec![Formula::variable(*variable)],
        }
    }

    /// What it looks at: a closed form itself, or else the arguments of its shape.
    pub fn quantities(&self) -> Vec<Formula> {
        if self.shape == Shape::Plain { Vec::from_iter(self.factor.clone()) } else { self.arguments() }
    }

    /// Its arguments, and then its factor.
    pub fn parts(&self) -> Vec<Formula> {
        self.arguments().into_iter().chain(self.factor.clone()).collect()
    }

    /// The variables that it reads, ascending.
    pub fn variables(&self) -> Vec<u32> {
        let mut variables: Vec<u32> = self.parts().iter().flat_map(Formula::variables).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Whether it is a curve or surface with so many sides.
    pub fn is_spline(&self, sides: usize) -> bool {
        matches!(&self.shape, Shape::Spline(arguments, _) if arguments.len() == sides)
    }

    /// Its bands, once they are cut.
    pub fn cut_bands(&self) -> Option<&Spline> {
        self.bands.as_deref().filter(|bands| !bands.patches.is_empty())
    }

    /// The same curve or surface at the other knot resolution of a search.
    pub fn at_other_resolution(&self) -> Option<Self> {
        let is_smooth = matches!(self.shape, Shape::Spline(_, KnotResolution::Smooth));
        self.at_resolution(if is_smooth { KnotResolution::Fine } else { KnotResolution::Smooth })
    }

    /// The same curve or surface at this knot resolution. Bands that are cut have none.
    pub fn at_resolution(&self, resolution: KnotResolution) -> Option<Self> {
        let Shape::Spline(arguments, _) = &self.shape else { return None };
        self.cut_bands().is_none().then(|| Self { shape: Shape::Spline(arguments.clone(), resolution), ..self.clone() })
    }

    /// A hash that is the same for forms that print the same.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        std::mem::discriminant(&self.shape).hash(&mut hasher);
        self.factor.as_ref().map(Formula::fingerprint).hash(&mut hasher);
        if self.bands.is_some() {
            "bands".hash(&mut hasher);
        }
        for argument in self.arguments() {
            argument.fingerprint().hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// Whether a formula holds a curve, a surface or an effect table.
fn has_fitted_values(formula: &Formula) -> bool {
    formula.splines().next().is_some() || formula.lookups().any(|table| table.kind == LookupKind::Effect)
}

/// The variable of an argument that is a bare category.
pub(super) fn category(argument: &Formula, schema: &Schema) -> Option<u32> {
    argument.numbers().next().filter(|&id| schema.variable(id).levels().is_some())
}

/// A position for each level, if the argument is a bare category.
fn category_axis(argument: &Formula, schema: &Schema) -> Option<Axis> {
    let variable = category(argument, schema)?;
    let levels = schema.variable(variable).levels()?.len();
    Some(Axis::new(variable, Bins::Levels(levels as u32), schema))
}

/// A position for each level, each of a few whole numbers or each code, or else a few even bins.
fn natural_axis(variable: u32, schema: &Schema, data: &Data) -> Axis {
    let bins = match &schema.variable(variable).domain {
        Domain::Category { levels } => Bins::Levels(levels.len() as u32),
        Domain::Number { values, .. } if !values.is_empty() => Bins::Values(values.clone()),
        Domain::Number { .. } => match whole_codes(schema, data, variable) {
            Some(codes) => Bins::Values(codes),
            None => Bins::Edges(stats::bin_edges(&stats::sorted(data.numbers(variable)), TABLE_BINS)),
        },
    };
    Axis::new(variable, bins, schema)
}
