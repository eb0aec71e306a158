//! From a table to a model. `driver.rs` has the steps of a fit, and `solve.rs` those around one search. They own the
//! folds, the raw baseline, the time limit, the fallback and the final fit; a search only proposes features.

mod auto;
mod baseline;
mod checkpoint;
mod choice;
mod cleaned;
mod clock;
mod comparison;
mod cross_fit;
mod dated;
mod driver;
mod edit;
mod errors;
mod few;
mod finish;
mod hooks;
mod judge;
mod long;
mod mfe;
mod monotony;
mod naive;
mod offer;
mod outcome;
mod prepared;
mod problem;
mod proposal;
mod resize;
mod rows;
mod schema;
mod solve;
mod symbolic;
mod trained;
mod units;
mod variance;

pub use self::auto::job::Job;
pub use self::auto::searched::Searched;
pub use self::dated::Dated;
pub use self::driver::fit;
pub use self::edit::{Edit, refit};
pub use self::hooks::{Cluster, Hooks, Scorer};
pub use self::long::passes::Parts;
pub use self::long::{Answer, Question, Strata, sample_positions};
pub use self::outcome::Fit;
pub use self::resize::resize;
pub use self::rows::{Training, check_counts};
