//! From a sensor's model to its program.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::scope::Scope;
use super::shapes;
use crate::diagnostic::Code;
use crate::eval::{Build, Compiler, Layout, Names, Operand, SlotId, Term};
use crate::event::{Style, is_verdict, prefixes};
use crate::model::{
    DEFAULT_TIME, Defaults, MARK_PREFIX, SensorModel, Statement, StatementKind, walk,
};
use crate::runtime::RuleIndex;
use crate::runtime::Write;
use crate::runtime::{CompiledIdentity, CompiledScoring};
use crate::runtime::{CompiledRule, CompiledSuppression, Mark, RuleSet, Triage};
use crate::runtime::{CompiledStatement, Program, Section, VerdictSlots};
use crate::runtime::{Part, PartKind, Parts};
use crate::track::{FindingObservers, Observers, Trackers};

use crate::syntax::ast::ExprKind;

const IS_ALERT: &str = "is_alert";

/// Rules that need more slots than this are many, and an event runs few of them.
const DENSE_SLOTS_OF_RULES: usize = 32;

/// A sensor that is ready for events.
pub(crate) struct CompiledSensor {
    pub program: Program,
    pub observers: Observers,
    /// For the findings of the tracker of its name.
    pub finding_observers: FindingObservers,
    /// The model's probes, in order.
    pub probes: Vec<Term>,
}

impl CompiledSensor {
    /// Problems go to `build`, and leave a sensor that must not be run.
    pub(super) fn new(
        model: &SensorModel,
        all: &[SensorModel],
        build: &mut Build,
        parts: &mut Parts,
        trackers: &Trackers,
    ) -> Self {
        let mut layout = Layout::default();
        let tables = model.table_declarations();
        let mut sensor = SensorCompiler {
            model,
            compiler: Compiler::new(build, &mut layout, &model.definitions, &tables),
            scope: Scope::default(),
            parts,
            steps: Vec::new(),
            covered: HashMap::new(),
            covering_all: Vec::new(),
        };
        sensor.compiler.check_definitions();
        let shape_conditions = shapes::conditions(model, &mut sensor.compiler, sensor.parts);
        let writes = sensor.stages();
        let style = sensor.style(&writes);
        let (marks, mut writes): (Vec<_>, Vec<_>) =
            writes.into_iter().partition(|write| write.target.path().starts_with(MARK_PREFIX));
        writes.retain(|write| write.target.path() != IS_ALERT);
        let triage = sensor.triage(marks, trackers);

        let is_alert = sensor.verdict_slot(IS_ALERT);
        let score = sensor.verdict_slot("threat.triage.score");
        let identity = sensor.identity();
        let SensorCompiler { mut compiler, mut scope, mut steps, .. } = sensor;
        scope.offer_conclusions(compiler.layout.assigned("threat.triage"));
        let observers = Observers::compile(model, trackers, &mut compiler, &mut scope);
        let probes = model.probes.iter().map(|probe| compiler.compile(probe, &mut scope)).collect();
        check_logsources(model, build);
        let finding_observers = FindingObservers::compile(
            &model.name.text,
            all,
            trackers,
            build,
            &mut layout,
            &mut scope,
        );
        for step in &mut steps {
            step.echo = scope.echo_of(step.slot);
        }
        let shapes = shapes::compile(model, shape_conditions, &layout, build);
        let program = Program {
            name: model.name.text.clone(),
            layout,
            shapes,
            sections: sections(model, steps),
            triage,
            identity,
            verdict_slots: VerdictSlots { is_alert, score, rest: scope.wanted_conclusions() },
            writes,
            is_alert: build.schema.target(IS_ALERT),
            style,
        };
        Self { program, observers, finding_observers, probes }
    }
}

struct SensorCompiler<'c> {
    model: &'c SensorModel,
    compiler: Compiler<'c>,
    scope: Scope,
    parts: &'c mut Parts,
    steps: Vec<CompiledStatement>,
    /// The positions of the suppressions that name a rule or a mark, and of those that cover all.
    covered: HashMap<&'c str, Vec<usize>>,
    covering_all: Vec<usize>,
}

impl SensorCompiler<'_> {
    /// Compiles every statement, and gives what they write.
    fn stages(&mut self) -> Vec<Write> {
        let mut all = Vec::new();
        for stage in &self.model.stages {
            self.scope.begin_stage(stage);
            self.use_defaults(&stage.defaults);
            let first = all.len();
            for group in &stage.groups {
                all.extend(self.group(group));
                self.scope.end_group();
            }
            self.scope.end_stage(&all[first..]);
        }
        if self.model.stages.iter().any(|stage| stage.has_local_variables) {
            // A group's `x := null` removes the input's field, never another group's output.
            let is_null = |slot| {
                self.steps[self.steps.partition_point(|step| step.slot < slot)]
                    .value
                    .as_constant()
                    .is_some_and(|value| value.is_null())
            };
            all.sort_by_key(|write| !(write.removes_input && is_null(write.slot)));
        }
        all
    }

    fn use_defaults(&mut self, defaults: &Defaults) {
        let constants = defaults.iter().map(|(name, value)| {
            let value = self.compiler.compile(value, &mut Scope::default());
            (name.clone(), self.compiler.layout.once(value))
        });
        self.scope.set_defaults(constants);
    }

    fn group(&mut self, statements: &[Statement]) -> impl Iterator<Item = Write> + use<> {
        let mut writes: IndexMap<String, Write> = IndexMap::new();
        for statement in statements {
            let name = &statement.name;
            let path = match statement.kind {
                StatementKind::Mark => format!("{MARK_PREFIX}{}", name.text),
                StatementKind::Field | StatementKind::Let => name.text.clone(),
            };
            let kind = if statement.is_mark() { PartKind::Mark } else { PartKind::Statement };
            let part = self.parts.add(&self.model.name.text, &name.text, kind, &name.span);
            let value = self.compiler.compile(&statement.value, &mut self.scope);
            let slot = self.compiler.layout.assigned_from(&name.text, &value);
            self.steps.push(CompiledStatement { value, slot, echo: None, part });
            match statement.kind {
                StatementKind::Mark => self.assign_mark(&name.text, slot),
                StatementKind::Field | StatementKind::Let => {
                    self.scope.assign(&path, Operand::Slot(slot))
                }
            }
            if statement.kind == StatementKind::Let {
                continue;
            }
            let target = self.compiler.build.schema.target(&path);
            let write = (writes.entry(path))
                .and_modify(|write| write.earlier.push(std::mem::replace(&mut write.slot, slot)))
                .or_insert(Write { target, slot, earlier: Vec::new(), removes_input: false, part });
            write.removes_input |= matches!(statement.value.kind, ExprKind::Null);
        }
        // Where `x` and `x.key` are both written, the one that was assigned last must win.
        if overlap(writes.keys().map(String::as_str)) {
            writes.sort_by_key(|_, write| write.slot);
        }
        writes.into_values()
    }

    /// A mark is read by its own name, and under `threatintels.` if it is a hit.
    fn assign_mark(&mut self, name: &str, slot: SlotId) {
        let hit = Term::choice(vec![(Term::Slot(slot), Term::Slot(slot))], Term::null());
        self.scope.assign(name, Operand::Slot(slot));
        self.scope.assign(&format!("{MARK_PREFIX}{name}"), self.compiler.layout.once(hit));
    }

    fn style(&self, writes: &[Write]) -> Style {
        let own = writes.iter().map(|write| write.target.path()).filter(|path| *path != IS_ALERT);
        let reaches_verdicts = |path: &str| {
            matches!(path, "" | "threat") || (is_verdict(path) && !path.starts_with(MARK_PREFIX))
        };
        if self.model.nested_output {
            Style::Nested
        } else if own.clone().any(reaches_verdicts) || overlap(own) {
            Style::FlatOverlapping
        } else {
            Style::Flat
        }
    }

    fn triage(&mut self, marks: Vec<Write>, trackers: &Trackers) -> Triage {
        let model = self.model;
        let mut slots = self.compiler.slots();
        let alert_flag = [self.scope.read_written(IS_ALERT, &mut slots), slots.field(IS_ALERT)];
        self.use_defaults(&model.rule_defaults);
        let tracker_names = self.tracker_names(trackers);
        self.check_covered_names(&marks, &tracker_names);
        // Suppressions see the marks as they were set; rules see what is left of them.
        let suppressions = self.suppressions();
        let marks = marks.into_iter().map(|write| self.mark(write)).collect();
        Triage {
            lenient_alert_flag: model.lenient_alert_flag,
            alert_flag,
            marks,
            alerts: self.rule_set(PartKind::Alert),
            triage: self.rule_set(PartKind::Triage),
            suppressions,
            finding_covered_by: self.covering(&tracker_names),
            aggregator: model.aggregator,
            negative_trumps: model.negative_trumps,
        }
    }

    fn suppressions(&mut self) -> Vec<CompiledSuppression> {
        let compiled = self.model.suppressions.iter().enumerate().map(|(position, suppression)| {
            self.covering_all.extend(suppression.covers.is_none().then_some(position));
            for name in suppression.covers.iter().flatten() {
                self.covered.entry(&name.text).or_default().push(position);
            }
            let name = &suppression.name;
            CompiledSuppression {
                name: name.text.clone(),
                when: self.compiler.compile(&suppression.when, &mut self.scope),
                part: self.parts.add(
                    &self.model.name.text,
                    &name.text,
                    PartKind::Suppression,
                    &name.span,
                ),
            }
        });
        compiled.collect()
    }

    /// The name and any id of the tracker whose findings go through this sensor.
    fn tracker_names(&self, trackers: &Trackers) -> Vec<String> {
        let position = trackers.named(&self.model.name.text);
        let part = position.map(|position| self.parts.get(trackers.list[position].part));
        part.into_iter().flat_map(Part::names).map(str::to_owned).collect()
    }

    fn check_covered_names(&mut self, marks: &[Write], tracker_names: &[String]) {
        let rules = self.model.rules.iter().filter_map(|rule| Some(&*rule.name.as_ref()?.text));
        let ids = walk::rule_ids(self.model).map(|id| &*id.text);
        let tracker = tracker_names.iter().map(String::as_str);
        let known: HashSet<&str> =
            rules.chain(ids).chain(tracker).chain(marks.iter().flat_map(mark_names)).collect();
        for name in self
            .model
            .suppressions
            .iter()
            .flat_map(|suppression| suppression.covers.iter().flatten())
        {
            if !known.contains(&*name.text) {
                let problem = Code::UnknownName.error(format_args!(
                    "the sensor `{}` has no rule or threat mark named `{}`",
                    self.model.name.text, name.text
                ));
                self.compiler
                    .report(problem.at(&name.span).did_you_mean(&name.text, known.iter().copied()));
            }
        }
    }

    /// The suppressions that cover something which goes by any of `names`.
    fn covering(&self, names: &[impl AsRef<str>]) -> Vec<usize> {
        let named = names.iter().filter_map(|name| self.covered.get(name.as_ref())).flatten();
        let positions: BTreeSet<_> = named.chain(&self.covering_all).copied().collect();
        positions.into_iter().collect()
    }

    fn mark(&mut self, write: Write) -> Mark {
        let [path, name] = mark_names(&write);
        let covered_by = self.covering(&[path, name]);
        let in_threat_block = self.parts.get(write.part).name == name;
        let after_suppression =
            (!covered_by.is_empty()).then(|| self.compiler.layout.assigned(name));
        match after_suppression {
            Some(slot) if in_threat_block => self.assign_mark(name, slot),
            Some(slot) => self.scope.assign(path, Operand::Slot(slot)),
            None => {}
        }
        Mark { write, writes_misses: !in_threat_block, covered_by, after_suppression }
    }

    fn rule_set(&mut self, kind: PartKind) -> RuleSet {
        let model = self.model;
        let is_alert = self.verdict_slot(IS_ALERT);
        let mut rules = Vec::new();
        self.compiler.layout.limit_dense(Some(DENSE_SLOTS_OF_RULES));
        for (position, rule) in model.rules.iter().enumerate() {
            if rule.raises_alert != (kind == PartKind::Alert) {
                continue;
            }
            let name = rule.name.as_ref().map(|name| name.text.clone());
            let label = name.clone().unwrap_or_else(|| format!("rule {}", position + 1));
            self.compiler.shares_calls = true;
            let when = self.compiler.compile(&rule.when, &mut self.scope);
            self.compiler.shares_calls = false;
            let id = rule.scoring.id.as_ref().map(|id| &*id.text);
            let part = self.parts.add(&model.name.text, &label, kind, &rule.span);
            self.parts.set_id(part, id);
            rules.push(CompiledRule {
                position,
                when,
                scoring: CompiledScoring::compile(
                    &rule.scoring,
                    &mut self.compiler,
                    &mut self.scope,
                ),
                covered_by: self.covering(&Vec::from_iter(name.as_deref().into_iter().chain(id))),
                part,
                name,
            });
        }
        let Compiler { build, layout, .. } = &mut self.compiler;
        layout.limit_dense(None);
        let index = RuleIndex::new(rules.iter().map(|rule| &rule.when), layout, build.options);
        RuleSet { rules, index, is_alert }
    }

    fn identity(&mut self) -> Option<CompiledIdentity> {
        let Self { model, compiler, scope, parts, .. } = self;
        let entity = model.entity.as_ref()?;
        let time = match &model.time {
            Some(time) => compiler.compile(time, scope),
            None => scope.read(DEFAULT_TIME, &mut compiler.slots()),
        };
        let time_span = &model.time.as_ref().unwrap_or(entity).span;
        let mut part = |name, span| parts.add(&model.name.text, name, PartKind::Statement, span);
        Some(CompiledIdentity {
            entity: (compiler.compile(entity, scope), part("threat.triage.entity", &entity.span)),
            time: (time, part("threat.triage.time", time_span)),
        })
    }

    /// From here on, `name` is read from a slot that the engine sets.
    fn verdict_slot(&mut self, name: &str) -> SlotId {
        let slot = self.compiler.layout.assigned(name);
        self.scope.assign(name, Operand::Slot(slot));
        slot
    }
}

/// Reports the mistakes in `logsource` lines now, and not when Sigma rules first use them. They are
/// compiled apart, so that events pay nothing for them.
fn check_logsources(model: &SensorModel, build: &mut Build) {
    let (schema, needs) = (std::mem::take(&mut build.schema), std::mem::take(&mut build.needs));
    let tables = model.table_declarations();
    let mut layout = Layout::default();
    let mut compiler = Compiler::new(build, &mut layout, &model.definitions, &tables);
    walk::in_logsources(model).for_each(|it| _ = compiler.compile(it, &mut Scope::default()));
    (build.schema, build.needs) = (schema, needs);
}

/// Groups the neighbouring steps that have the same guard. There is one for each statement.
fn sections(model: &SensorModel, steps: Vec<CompiledStatement>) -> Vec<Section> {
    let mut guards = HashMap::new();
    let mut sections = Vec::<Section>::new();
    for (statement, step) in walk::statements(model).zip(steps) {
        if statement.is_guard() {
            guards.insert(&statement.name.text, step.slot);
        }
        let guard = statement.guard.as_ref().and_then(|name| guards.get(name).copied());
        match sections.last_mut() {
            Some(last) if last.guard == guard => last.steps.push(step),
            _ => sections.push(Section { guard, steps: vec![step] }),
        }
    }
    sections
}

/// A mark's name with and without `threatintels.`.
fn mark_names(write: &Write) -> [&str; 2] {
    let path = write.target.path();
    [path, &path[MARK_PREFIX.len()..]]
}

/// Tells whether two of the paths are the same, or one lies under another.
fn overlap<'p>(mut paths: impl Iterator<Item = &'p str> + Clone) -> bool {
    let mut seen = HashSet::new();
    !paths.clone().all(|path| seen.insert(path))
        || paths.any(|path| prefixes(path).any(|prefix| seen.contains(prefix)))
}
