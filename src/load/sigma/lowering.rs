//! Adding a collection's rules and correlations to the sensors that have their logsources.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::binding::{Binding, Bindings};
use super::correlation::{self, Member};
use super::references::{References, Target};
use super::trees::At;
use super::{Applied, Collection, Parsed, Trial, detection, invalid};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::model::SensorModel;
use crate::syntax::ast::Expr;
use crate::syntax::items::{Rule, Scoring, Tracker};

struct Lowering<'l> {
    collection: &'l Collection,
    references: References,
    trial: &'l dyn Trial,
    applied: Applied,
    /// What some sensor has taken.
    taken: HashSet<Target>,
    /// What could not be lowered.
    failed: HashSet<Target>,
}

/// What a rule is in one sensor.
struct Lowered<'b> {
    when: Expr,
    binding: Rc<Binding<'b>>,
}

impl Collection {
    pub(in crate::load) fn apply(&self, sensors: &mut [SensorModel], trial: &dyn Trial) -> Applied {
        let files = self.sources.files.iter().map(|(_, file)| file.name().to_owned()).collect();
        let mut applied = Applied { skipped: self.skipped.clone(), files, ..Applied::default() };
        let references = References::of(self, &mut applied.skipped);
        let mut lowering = Lowering {
            collection: self,
            references,
            trial,
            applied,
            taken: HashSet::new(),
            failed: HashSet::new(),
        };
        lowering.check_correlations(sensors);
        for sensor in sensors
            .iter_mut()
            .filter(|sensor| !sensor.logsources.is_empty() && !self.rules.is_empty())
        {
            let (rules, trackers) = lowering.sensor(sensor);
            sensor.rules.extend(rules);
            sensor.trackers.extend(trackers);
        }
        sensors.iter().take(1).for_each(|sensor| lowering.check_the_rest(sensor));
        let Lowering { mut applied, taken, .. } = lowering;
        applied.loaded = taken.len();
        applied.skipped = Diagnostics(applied.skipped).sorted().0;
        applied
    }
}

impl Lowering<'_> {
    fn keep<T>(&mut self, target: Target, result: Parsed<T>) -> Option<T> {
        result.map_err(|problem| self.fail(target, problem)).ok()
    }

    fn fail(&mut self, target: Target, problem: Diagnostic) {
        self.failed.insert(target);
        self.applied.skipped.push(problem);
    }

    fn sensor(&mut self, sensor: &SensorModel) -> (Vec<Rule>, Vec<Tracker>) {
        let mut bindings = Bindings::new(sensor, self.trial);
        let named: HashSet<_> =
            self.references.correlations.iter().flat_map(|it| it.1.clone()).collect();
        let mut lowered = HashMap::new();
        let mut rules = Vec::new();
        for (position, rule) in self.collection.rules.iter().enumerate() {
            let target = Target::Rule(position);
            let Some(binding) = bindings.of(&rule.logsource) else { continue };
            let detection = detection::lower(&rule.detection, &binding);
            let Some(detection) = self.keep(target, detection) else { continue };
            self.taken.insert(target);
            let at = At(&rule.detection.span);
            let reason = Some(detection::reason(&detection));
            let filters = self.filters(position, &binding);
            let start = binding.condition(&rule.logsource).into_iter();
            let mut when = at.all(start.chain([detection]).chain(filters));
            if named.contains(&target) {
                when = at.shared(rule.header.label().to_owned(), when);
                lowered.insert(position, Lowered { when: when.clone(), binding });
            }
            rules.extend((!self.references.silent.contains(&target)).then(|| Rule {
                name: Some(rule.header.title.clone()),
                raises_alert: true,
                is_sigma: true,
                when,
                scoring: Scoring { reason, ..rule.header.scoring.clone() },
                span: rule.header.title.span.clone(),
            }));
        }
        self.applied.placeholders.extend(bindings.placeholders());
        (rules, self.trackers(&lowered))
    }

    /// A filter that cannot be lowered is left out, and its rules go on without it.
    fn filters(&mut self, rule: usize, binding: &Binding<'_>) -> Vec<Expr> {
        let mut known = binding.filters.borrow_mut();
        let each = self.references.filters[rule].iter().filter_map(|position| {
            let lower = || {
                let detection = &self.collection.filters[*position].detection;
                let lowered = detection::lower(detection, binding)
                    .map_err(|it| self.applied.skipped.push(it));
                lowered.ok().map(|it| At(&detection.span).shared(it.canonical(), it))
            };
            known.entry(*position).or_insert_with(lower).clone()
        });
        each.collect()
    }

    /// The correlations that take events of a sensor, or findings that come of those.
    fn trackers(&mut self, rules: &HashMap<usize, Lowered<'_>>) -> Vec<Tracker> {
        let mut added = HashSet::new();
        let mut trackers = Vec::new();
        for (position, targets) in &self.references.correlations {
            let is_here = |target: &Target| match target {
                Target::Rule(rule) => rules.contains_key(rule),
                Target::Correlation(_) => added.contains(target),
            };
            let target = Target::Correlation(*position);
            if !self.failed.contains(&target) && targets.iter().any(is_here) {
                trackers.extend(self.tracker(*position, targets, rules));
                added.insert(target);
            }
        }
        self.taken.extend(added);
        trackers
    }

    fn tracker(
        &self,
        position: usize,
        targets: &[Target],
        rules: &HashMap<usize, Lowered<'_>>,
    ) -> Parsed<Tracker> {
        let members = targets.iter().map(|target| match *target {
            Target::Rule(rule) => Member::Rule {
                header: &self.collection.rules[rule].header,
                here: rules.get(&rule).map(|it| (&it.when, &*it.binding)),
            },
            Target::Correlation(inner) => Member::Findings(&self.collection.correlations[inner]),
        });
        let alerts = !self.references.silent.contains(&Target::Correlation(position));
        correlation::lower(
            &self.collection.correlations[position],
            &Vec::from_iter(members),
            alerts,
        )
    }

    /// Leaves out each correlation that is wrong, or that lacks any of the events which it names.
    fn check_correlations(&mut self, sensors: &[SensorModel]) {
        let trackers = sensors.iter().flat_map(|sensor| &sensor.trackers).map(|it| &it.name);
        let names =
            sensors.iter().filter(|it| it.when.is_some()).map(|it| &it.name).chain(trackers);
        let mut names: HashSet<_> = names.map(|name| name.text.clone()).collect();
        let mut sound = HashSet::new();
        for (position, targets) in self.references.correlations.clone() {
            let title = &self.collection.correlations[position].header.title;
            let checked = self.tracker(position, &targets, &HashMap::new()).and_then(|tracker| {
                if !names.insert(tracker.name.text.clone()) {
                    let message =
                        format!("another tracker or sensor is named `{}`", tracker.name.text);
                    return Err(Code::Duplicate
                        .error(message)
                        .at(&title.span)
                        .help("give it another `name`"));
                }
                let mut alone = SensorModel::new(title.clone());
                alone.trackers.push(Tracker { sources: Vec::new(), ..tracker });
                self.trial.compile(alone).map_err(|mut problems| problems.0.remove(0))
            });
            let is_there = |target: &Target| match *target {
                Target::Rule(rule) => self.loads_in_any(rule, sensors),
                Target::Correlation(_) => sound.contains(target),
            };
            let names = &self.collection.correlations[position].rules;
            let missing = targets.iter().zip(names).find(|(target, _)| !is_there(target));
            let checked = checked.and(missing.map_or(Ok(()), |(_, name)| {
                let why = "is not loaded, or no sensor has its logsource";
                Err(invalid(
                    format_args!("this correlation needs `{}`, which {why}", name.text),
                    &name.span,
                ))
            }));
            let target = Target::Correlation(position);
            sound.extend(self.keep(target, checked).map(|()| target));
        }
    }

    fn loads_in_any(&self, rule: usize, sensors: &[SensorModel]) -> bool {
        let rule = &self.collection.rules[rule];
        sensors.iter().any(|sensor| {
            let binding = Bindings::new(sensor, self.trial).of(&rule.logsource);
            binding.is_some_and(|binding| detection::lower(&rule.detection, &binding).is_ok())
        })
    }

    /// Finds the mistakes in what no sensor has taken, and counts the rest.
    fn check_the_rest(&mut self, any: &SensorModel) {
        let bindings = Bindings::new(any, self.trial);
        let unbound = bindings.unbound();
        for (position, rule) in self.collection.rules.iter().enumerate() {
            let target = Target::Rule(position);
            if !self.taken.contains(&target)
                && !self.failed.contains(&target)
                && self.keep(target, detection::lower(&rule.detection, &unbound)).is_some()
            {
                *self.applied.uncovered.entry(rule.logsource.to_string()).or_default() += 1;
            }
        }
        let used: HashSet<_> = self.references.filters.iter().flatten().collect();
        let idle = self.collection.filters.iter().enumerate().filter(|(it, _)| !used.contains(it));
        self.applied
            .skipped
            .extend(idle.filter_map(|(_, it)| detection::lower(&it.detection, &unbound).err()));
        self.applied.placeholders.extend(bindings.placeholders());
    }
}
