//! The steps of a search, in their order. They are the same for a table of any size.

/// One step, which [`super::search::Search::run`] takes for every linear predictor in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub(super) enum Step {
    /// Offer the user's initial features, and free-form formulas where curves are not allowed.
    Seeds,
    /// Look for one concept that gives rows their class.
    Concept,
    /// Offer what the folds' searches found of one column, and then of two.
    SimpleFindings,
    /// Add curves and tables of single columns. A compound feature must later beat these, and not stand in for them.
    Columns,
    /// Offer each class the features of the other classes.
    Shared,
    /// Scan the residuals for columns that matter only together.
    Scans,
    /// One round of proposals of every kind.
    Round,
    /// Such rounds, for as long as they add features.
    Rounds,
    /// Offer what the folds' searches found of more columns. That may have stood in for simpler features there.
    CompoundFindings,
    /// Offer each feature's place to its relatives, and fill what that frees.
    Swaps,
    /// Offer the place of all features of a few columns to one quantity or rule of them.
    Merges,
    /// Put closed forms in the place of curves where they do as well.
    Names,
    /// Give curves and surfaces as many knots as their rows can bear.
    Detail,
    /// Offer each column of text the sum of its tokens. It is slow to fit, so all else is settled first.
    Tokens,
    /// Cut the curves and surfaces that are to become bands.
    Bands,
}

/// A whole search. That of a fold has no findings to take up, and leaves swaps and merges to the final search.
pub(super) const SCHEDULE: [Step; 15] = [
    Step::Seeds,
    Step::Concept,
    Step::SimpleFindings,
    Step::Columns,
    Step::Shared,
    Step::Scans,
    Step::Rounds,
    Step::CompoundFindings,
    Step::Swaps,
    Step::Merges,
    Step::Shared,
    Step::Names,
    Step::Detail,
    Step::Tokens,
    Step::Bands,
];

/// A short search, which only tells what kind of target and rows these are.
pub(super) const SKETCH: [Step; 4] = [Step::Seeds, Step::Concept, Step::Columns, Step::Round];

/// Where nothing is searched, the user's fixed features still get their detail, their tokens and their bands.
pub(super) const NO_SEARCH: [Step; 3] = [Step::Detail, Step::Tokens, Step::Bands];
