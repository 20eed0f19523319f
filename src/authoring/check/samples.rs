//! Running sample events, to find the mistakes that only data shows.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::fields::Fields;
use super::shadows::Shadows;
use crate::authoring::counted;
use crate::authoring::reader::EventReader;
use crate::authoring::replay::{BatchRunner, Replay};
use crate::authoring::tally::Tally;
use crate::compile::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{Counters, Engine, Evaluation, Tracked};
use crate::formats::{Events, Record};
use crate::load::LoadedRules;

/// Adds to `problems`, and gives the number of events.
pub(super) fn run(
    loaded: &LoadedRules,
    config: &Config,
    engine: &Engine,
    samples: Events,
    problems: &mut Vec<Diagnostic>,
) -> u64 {
    let models = &loaded.sensors;
    let positions: HashMap<_, _> = engine.sensor_names().zip(0..).collect();
    let mut fields = Fields::new(models);
    let mut shadows = Shadows::new(models, config, engine);
    let mut runner = BatchRunner::new(engine);
    let mut replay = Replay::new(engine);
    let mut reader = EventReader::new(samples);
    let mut tally = Tally::new(engine);
    let mut first_unmatched = None;
    let sensor_of = |output: &Evaluation<'_>| positions.get(output.sensor()?).copied();
    while reader.next_batch(|records, unread| {
        runner.run(records, |position, event| {
            let Record { origin, event: line, .. } = records[position];
            match sensor_of(event) {
                Some(sensor) => shadows.see(sensor, line.unwrap_or_default()),
                None => _ = first_unmatched.get_or_insert_with(|| origin.to_string()),
            }
            fields.see(sensor_of(event), event.json());
            tally.see(origin, event);
        });
        replay.add(&runner, records, unread);
    }) {}
    replay.count(runner);
    let Counters { events, unmatched, .. } =
        replay.finish(&mut reader.unread, |origin, tracked| {
            tally.see_tracked(origin, &tracked);
            if let Tracked::Finding(finding) = tracked
                && let Some(sensor) = sensor_of(finding)
            {
                fields.see(Some(sensor), finding.json());
            }
        });

    // What several sensors import is a part of each.
    let mut failures = IndexMap::new();
    for (part, activity) in engine.parts().iter().zip(tally.finish()) {
        let Some(first) = activity.first_error else { continue };
        let place = part.span.as_ref().map(|span| (span.source().name(), span.range()));
        failures.entry((place, &part.name)).or_insert((part, first, 0)).2 += activity.errors;
    }
    for (part, first, errors) in failures.into_values() {
        let message = format!("`{}` failed {}", part.name, counted(errors, "time"));
        let warning = Code::FailedOnSamples.warning(message).help(format_args!("first {first}"));
        problems.push(Diagnostic { span: part.span.clone(), ..warning });
    }
    if let Some(first) = first_unmatched {
        let message = format!("no sensor took {unmatched} of {}", counted(events, "event"));
        problems.push(Code::UnusedSamples.warning(message).help(format_args!("first at {first}")));
    }
    let unread = reader.unread;
    if let Some(first) = unread.first_rejection {
        let message = format!("{} held no event", counted(unread.rejected, "record"));
        problems.push(Code::UnusedSamples.warning(message).help(format_args!("first at {first}")));
    }
    problems.extend(unread.unreadable_inputs.iter().map(|cause| Code::Unreadable.error(cause)));
    problems.extend(fields.missing().into_iter().chain(fields.conflicts()));
    problems.extend(shadows.warnings(|sensor| fields.events(sensor) > 0));
    events
}
