//! The expressions of `track` blocks.

use super::model::SensorModel;
use super::report::{Parts, Report};
use super::scope::Scope;
use crate::eval::{Compiler, Frame};

/// The compiled `track` blocks of one sensor.
pub(crate) struct Trackers {}

/// What a handle's events have given the trackers.
#[derive(Default)]
pub(crate) struct Observations {}

impl Trackers {
    /// `scope` is the sensor's after triage.
    pub(super) fn compile(
        _: &SensorModel,
        _: &mut Compiler<'_>,
        _scope: &mut Scope,
        _: &mut Parts,
    ) -> Self {
        Self {}
    }

    #[inline]
    pub(super) fn observe<'a>(&'a self, _: &'a Frame<'a>, _: &mut Report, _: &mut Observations) {}
}
