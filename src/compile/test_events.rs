//! Where the events of rule tests would go in a real run. A test itself gives them straight to its
//! sensor, so it would pass even if that sensor never got an event.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Config, Scope, compile_router};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::eval::{Build, CompileOptions, Compiler, Frame, Layout};
use crate::event::Scanner;
use crate::load::LoadedRules;
use crate::model::SensorModel;
use crate::resources::Reader;
use crate::runtime::{Parts, Report, Router};
use crate::syntax::ast::Expr;
use crate::syntax::items::{Test, TestStep};
use crate::value::{Arena, OwnedValue, Value};

/// Warns of each sensor that loses the events of its tests to another. Then it leaves each test of
/// an extension only with the sensor that takes its events, and drops the packaged tests, which
/// are about the packaged rules as they were before they were extended.
pub(super) fn route(loaded: &mut LoadedRules, config: &Config) {
    let mut homes = HashMap::new();
    if loaded.sensors.len() > 1 && loaded.problems.0.is_empty() {
        let mut routes = Routes::new(&loaded.sensors, config);
        for (own, model) in loaded.sensors.iter().enumerate() {
            let mut warning = None;
            for (test, routings) in model.tests.iter().zip(routes.of_tests(own, model)) {
                if !loaded.is_in_extension(&test.name.span) {
                    warning = warning.or_else(|| shadowed(own, test, &routings, &loaded.sensors));
                } else if routings.first().is_some_and(|routing| routing.sensor == own) {
                    homes.insert(place(&test.name.span), own);
                }
            }
            loaded.warnings.extend(warning.filter(|_| config.sensor.is_none()));
        }
    }
    let mut sensors = std::mem::take(&mut loaded.sensors);
    for (own, model) in sensors.iter_mut().enumerate() {
        model.tests.retain(|Test { name, .. }| {
            let is_at_home = homes.get(&place(&name.span)).is_none_or(|home| *home == own);
            is_at_home && !loaded.is_in_packaged(&name.span)
        });
    }
    loaded.sensors = sensors;
}

fn place(span: &Span) -> (String, usize) {
    (span.source().name().to_owned(), span.range().start)
}

fn shadowed(
    own: usize,
    test: &Test,
    routings: &[Routing],
    all: &[SensorModel],
) -> Option<Diagnostic> {
    let model = &all[own];
    model.when.as_ref()?;
    // An imported test is there for other sensors too, and a `when` may need a test's table.
    let is_all_its_own = Arc::ptr_eq(test.name.span.source(), model.name.span.source())
        && !test.steps.iter().any(|step| matches!(step, TestStep::With { .. }));
    let mut others = routings.iter().filter(|routing| routing.sensor != own);
    let routing = others.find(|routing| routing.is_wanted || is_all_its_own)?;
    let (loser, winner) = (&model.name.text, &all[routing.sensor].name);
    let warning = Code::ShadowedSensor.warning(format_args!(
        "the sensor `{}` takes events that are meant for `{loser}`, whose rules then miss them",
        winner.text
    ));
    Some(warning.at(&winner.span).help(format_args!(
        "it takes those of the test \"{}\" at {}; change a `when`, or add to that sensor with \
         `extend {loser}`",
        test.name.text, test.name.span
    )))
}

/// Where an event of a test is routed.
struct Routing {
    sensor: usize,
    /// Whether the `when` of the test's sensor holds for the event.
    is_wanted: bool,
}

/// Problems with the rules are left for the real compilation to report.
struct Routes {
    build: Build,
    router: Router,
    scanner: Scanner,
}

impl Routes {
    fn new(models: &[SensorModel], config: &Config) -> Self {
        let mut build = config.build(CompileOptions::default());
        let router = compile_router(models, &mut build, &mut Parts::default());
        Self { build, router, scanner: Scanner::default() }
    }

    /// For each test of a sensor, the routings of those events that some sensor takes.
    fn of_tests(&mut self, own: usize, model: &SensorModel) -> Vec<Vec<Routing>> {
        // With a build of their own, the tests add no field to the schema that the scanner knows.
        let mut build = Build { library: self.build.library.clone(), ..Build::default() };
        let mut layout = Layout::default();
        let mut compiler = Compiler::new(&mut build, &mut layout, &model.definitions, &[]);
        let mut value = |events: &Expr| {
            compiler.compile(events, &mut Scope::default()).as_constant().map(OwnedValue::new)
        };
        let mut routings = |step: &TestStep| {
            let TestStep::Given { events, sensor: None } = step else { return None };
            let given = value(events)?;
            let alone = [given.get()];
            let events = given.get().items().unwrap_or(&alone).iter();
            Some(events.filter_map(|event| self.routing(own, *event)).collect::<Vec<_>>())
        };
        let tests = model.tests.iter();
        tests.map(|test| test.steps.iter().filter_map(&mut routings).flatten().collect()).collect()
    }

    fn routing(&mut self, own: usize, event: Value<'_>) -> Option<Routing> {
        let Self { build, router, scanner } = self;
        let arena = Arena::default();
        let line = event.to_text(&arena).ok()?;
        scanner.scan(line, &build.schema).ok()?;
        let event = scanner.view(line, &build.schema);
        let resources = Reader::default();
        let sensor = router.choose(&event, &resources, &arena, None, &mut Report::default())?;
        let frame = Frame::new(&router.layout, &event, &resources, &arena);
        let is_wanted = router.condition_of(own).is_some_and(|when| when.test(&frame) == Ok(true));
        Some(Routing { sensor, is_wanted })
    }
}
