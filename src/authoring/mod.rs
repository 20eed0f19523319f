//! Lints, rule tests, explanations and backtests.
