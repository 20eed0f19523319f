//! The concrete syntax of a rule file.
