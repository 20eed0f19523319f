//! Running sample events, to find the mistakes that only data shows.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::fields::Fields;
use super::shadows::Shadows;
use crate::authoring::counted;
use crate::authoring::reader::EventReader;
use crate::authoring::runner::Runner;
use crate::authoring::tally::Tally;
use crate::compile::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{Engine, Tracked};
use crate::formats::Events;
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
    let mut runner = Runner::new(engine.clone());
    let mut reader = EventReader::new(samples);
    let mut tally = Tally::new(&runner);
    let (mut events, mut first_unmatched) = (0, None);
    while reader.next_batch(|origin, line| {
        runner.run(line, |tracked| {
            tally.see(origin, &tracked);
            let Tracked::Finding(output) = tracked else { return };
            let sensor = output.sensor().and_then(|name| positions.get(name)).copied();
            if output.tracker().is_none() {
                events += 1;
                match sensor {
                    Some(sensor) => shadows.see(sensor, line),
                    None => first_unmatched.get_or_insert_with(|| (0, origin.to_string())).0 += 1,
                }
            }
            if sensor.is_some() || output.tracker().is_none() {
                fields.see(sensor, output.json());
            }
        })
    }) {}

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
    if let Some((count, first)) = first_unmatched {
        let message = format!("no sensor took {count} of {}", counted(events, "event"));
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
