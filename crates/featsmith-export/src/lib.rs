//! Exports of a model.
