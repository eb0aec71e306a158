//! Variation and survival.
