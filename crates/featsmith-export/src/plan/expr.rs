//! Expressions that every export can write without knowing what a formula means.

use featsmith::learner::tree::Tree;

/// How a column of the user's table is read. Each way keeps a missing cell missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadAs {
    Number,
    /// A number that was 0 or 1 in training, and so may come as a Boolean.
    Bit,
    /// 1 or 0.
    Boolean,
    Text,
    /// The number that a text spells, with `true` as 1 and `false` as 0; otherwise missing.
    Spelled,
    /// The wall clock, in whatever type the program's [`Function::Calendar`] takes. [`super::Times`] says how.
    Time,
}

/// A number that a wall clock shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CalendarField {
    /// Since 1970.
    Seconds,
    Month,
    Weekday,
    Hour,
    Yearday,
    TimeOfDay,
}

/// What stands between two operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Add,
    Sub,
    Mul,
    Div,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    And,
    Or,
}

/// Functions with no guards of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Abs,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Signum,
    Floor,
    Power,
    /// Of two or more arguments. It may ignore a missing one.
    Least,
    /// As `Least`.
    Greatest,
    /// Of a value, its lower limit and its upper limit.
    Clamp,
    /// The remainder of a count divided by two.
    Parity,
    IsMissing,
    IsFinite,
    /// The first argument, or the second where that is missing.
    Fill,
    /// Turns NaN into a null, where the two differ.
    NanToNull,
    /// Of a [`ReadAs::Time`].
    Calendar(CalendarField),
    /// A text in which each character of the second is that of the third, or is left out where the third has ended.
    Translate,
    /// A text without the spaces at its ends, and with the second before and after it.
    Between,
    /// Whether a text contains the second.
    Contains,
    /// The input that its one text names, which is no column.
    Given,
}

/// One line of an [`Expr::Map`].
#[derive(Clone, Debug, PartialEq)]
pub struct MapEntry {
    /// A number or a text.
    pub key: Expr,
    pub value: f64,
    /// What the key stands for, unless it is plain to see.
    pub remark: String,
}

/// A value for each row. A comparison with a missing value does not hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// Never NaN.
    Number(f64),
    /// NaN or null.
    Missing,
    Text(String),
    /// A label, by its position among the classes.
    Class(usize),
    /// An earlier step, by its position in the plan.
    Step(usize),
    /// A column, by its position in the schema.
    Read(usize, ReadAs),
    Negate(Box<Expr>),
    Infix(Sign, Box<Expr>, Box<Expr>),
    Call(Function, Vec<Expr>),
    /// A first term and those added to it or taken from it in order, laid out one to a line.
    Sum(Box<Expr>, Vec<(Sign, Expr)>),
    /// The value of the first condition that holds, or else the last value.
    Case(Vec<(Expr, Expr)>, Box<Expr>),
    /// The value of the entry whose key the first expression equals, or else the last expression.
    Map(Box<Expr>, Vec<MapEntry>, Box<Expr>),
    /// The one number in the leaf that these inputs lead to.
    Walk(Tree, Vec<Expr>),
}

impl From<f64> for Expr {
    fn from(value: f64) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Number(value + 0.0) }
    }
}

impl Expr {
    pub fn infix(&self, sign: Sign, other: impl Into<Self>) -> Self {
        Self::Infix(sign, Box::new(self.clone()), Box::new(other.into()))
    }

    pub fn call(&self, function: Function) -> Self {
        Self::Call(function, vec![self.clone()])
    }

    pub fn call_with(&self, function: Function, other: impl Into<Self>) -> Self {
        Self::Call(function, vec![self.clone(), other.into()])
    }

    pub fn clamp(&self, low: f64, high: f64) -> Self {
        Self::Call(Function::Clamp, vec![self.clone(), low.into(), high.into()])
    }

    /// The nearest whole number.
    pub fn whole(&self) -> Self {
        self.infix(Sign::Add, 0.5).call(Function::Floor)
    }

    /// `self`, but for the rows where one of the `exceptions` holds.
    pub fn unless(self, mut exceptions: Vec<(Self, Self)>) -> Self {
        match self {
            _ if exceptions.is_empty() => self,
            Self::Case(later, otherwise) => {
                exceptions.extend(later);
                Self::Case(exceptions, otherwise)
            }
            _ => Self::Case(exceptions, Box::new(self)),
        }
    }

    /// `then` where this condition holds, and elsewhere `otherwise`.
    pub fn choose(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        otherwise.into().unless(vec![(self, then.into())])
    }

    /// The value of a literal.
    pub fn constant(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Missing => Some(f64::NAN),
            _ => None,
        }
    }

    /// The text of a literal.
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Number(_) | Self::Missing | Self::Text(_) | Self::Class(_) | Self::Step(_) | Self::Read(..) => vec![],
            Self::Negate(operand) => vec![operand],
            Self::Infix(_, left, right) | Self::Map(left, _, right) => vec![left, right],
            Self::Call(_, arguments) | Self::Walk(_, arguments) => arguments.iter().collect(),
            Self::Sum(first, terms) => std::iter::once(&**first).chain(terms.iter().map(|(_, term)| term)).collect(),
            Self::Case(cases, otherwise) => {
                cases.iter().flat_map(|(when, then)| [when, then]).chain([&**otherwise]).collect()
            }
        }
    }

    pub fn depth(&self) -> usize {
        self.children().into_iter().map(|child| child.depth() + 1).max().unwrap_or(0)
    }

    /// The steps that it refers to, with repeats.
    pub fn steps(&self) -> Vec<usize> {
        match self {
            Self::Step(step) => vec![*step],
            _ => self.children().into_iter().flat_map(Self::steps).collect(),
        }
    }
}
