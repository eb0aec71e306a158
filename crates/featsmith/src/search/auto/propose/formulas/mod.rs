//! The evolution of closed forms with fitted constants, in `f32`. A formula is judged by what it adds to a linear model.

mod aim;
mod breed;
mod brood;
mod equation;
mod grammar;
mod island;
pub(super) mod law;
mod rating;
mod round;
mod sample;
mod scratch;
mod shapes;
mod space;
mod term;
mod tune;
mod units;

pub(super) use self::grammar::Rules;
pub(super) use self::island::Island;
pub(super) use self::round::round_constants;
pub(super) use self::sample::Sample;
pub(super) use self::space::Space;
