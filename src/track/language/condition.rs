//! Deciding on a finding from a key's window, and drafting it.

use super::definition::{Field, FieldSource, TrackerDefinition};
use super::threshold::Threshold;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Build, CompileOptions, Compiler, Frame, Layout, Names, SlotId, Slots, Term};
use crate::event::{Rewriter, Schema, Style, Target};
use crate::model::{SensorModel, walk};
use crate::runtime::{self, CompiledScoring};
use crate::syntax::ast::{self, ExprKind};
use crate::syntax::names::splits;
use crate::track::{Observation, Window};
use crate::value::{Arena, Result, Value};

/// A tracker's `emit when`, `entity`, `score`, `reason` and `tags`. They read the fields of the finding.
pub(crate) struct Condition {
    pub layout: Layout,
    condition: Term,
    threshold: Option<Threshold>,
    entity: Term,
    scoring: Option<CompiledScoring>,
    /// What the condition reads. Nothing else is computed unless it holds.
    needed: Vec<(SlotId, FieldSource)>,
    /// What the score reads.
    needed_to_score: Vec<(SlotId, FieldSource)>,
    /// With their place in the finding.
    fields: Vec<(SlotId, FieldSource, Target)>,
    style: Style,
}

/// A window, and the observation that has changed it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub tracker: &'a str,
    pub window: Window<'a>,
    pub observation: &'a Observation<'a>,
}

impl Condition {
    pub(super) fn compile(
        definition: &TrackerDefinition<'_>,
        model: &SensorModel,
        is_nested: bool,
        build: &mut Build,
    ) -> Self {
        let block = definition.block;
        let mut layout = Layout::default();
        let tables = model.table_declarations();
        let slots: Vec<_> = definition.fields.iter().map(|it| layout.assigned(&it.name)).collect();
        let mut names = FindingNames {
            fields: &definition.fields,
            slots: &slots,
            needed: Vec::new(),
            unknown: Vec::new(),
        };
        // A trace explains one event, and these expressions see none.
        let untraced = CompileOptions { traced: false, ..build.options };
        let options = std::mem::replace(&mut build.options, untraced);
        let mut compiler = Compiler::new(build, &mut layout, &model.definitions, &tables);
        let condition = compiler.compile(&block.emit_when, &mut names);
        let needed = std::mem::take(&mut names.needed);
        let threshold = Threshold::of(definition, |bound| compiler.compile(bound, &mut names));
        names.needed.clear();
        block.scoring.score.iter().for_each(|score| _ = compiler.compile(score, &mut names));
        let needed_to_score = std::mem::take(&mut names.needed);
        let scoring = CompiledScoring::compile(&block.scoring, &mut compiler, &mut names);
        let first_key =
            definition.fields.iter().position(|it| it.source == FieldSource::KeyPart(0));
        let entity = match &block.entity {
            Some(entity) => compiler.compile(entity, &mut names),
            None => first_key.map_or_else(Term::null, |position| Term::Slot(slots[position])),
        };
        build.options = options;
        build.problems.0.extend(names.unknown.iter().map(|name| unknown_name(name, definition)));
        if let (None, Some(clause)) =
            (&block.scoring.score, block.scoring.reason.as_ref().or(block.scoring.tags.as_ref()))
        {
            let problem = Code::InvalidTracker.error("only an alert has a `reason` or `tags`");
            build.problems.0.push(problem.at(&clause.span).help("give the tracker a `score`"));
        }

        let mut schema = Schema::default();
        let fields = definition
            .fields
            .iter()
            .zip(slots)
            .map(|(field, slot)| (slot, field.source, schema.target(&field.name)));
        Self {
            layout,
            condition,
            threshold,
            entity,
            scoring: block.scoring.score.is_some().then_some(scoring),
            needed,
            needed_to_score,
            fields: fields.collect(),
            style: if is_nested { Style::Nested } else { Style::Flat },
        }
    }

    /// What `emit when` reads.
    pub(super) fn sources(&self) -> impl Iterator<Item = FieldSource> {
        self.needed.iter().map(|(_, source)| *source)
    }

    /// How a finding of this window is scored. Without that it is no alert.
    pub fn scoring(&self, window: Window<'_>) -> Option<&CompiledScoring> {
        self.scoring.as_ref().filter(|_| !window.is_learning())
    }

    /// Whether it holds, if that can be told without a frame.
    #[inline]
    pub fn holds_plainly(&self, window: Window<'_>, arena: &Arena) -> Option<bool> {
        self.threshold.as_ref()?.decides(window, arena)
    }

    #[inline]
    pub fn holds<'a>(&'a self, subject: Subject<'a>, frame: &'a Frame<'a>) -> Result<bool> {
        subject.fill(&self.needed, frame)?;
        self.condition.test(frame)
    }

    /// What a finding would score: 0 if it is no alert, or if the score fails.
    pub fn score<'a>(&'a self, subject: Subject<'a>, frame: &'a Frame<'a>) -> f64 {
        let scoring = self
            .scoring(subject.window)
            .filter(|_| subject.fill(&self.needed_to_score, frame).is_ok());
        scoring.and_then(|scoring| scoring.score(frame).ok()).unwrap_or(0.0)
    }

    /// Appends the finding, as yet without a verdict, and lets the frame read all of its fields.
    /// One that cannot be written does not take the others with it.
    pub fn draft<'a>(
        &'a self,
        subject: Subject<'a>,
        frame: &'a Frame<'a>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut finding = Rewriter::new(frame.event, self.style, frame.arena, out);
        let written = self.fields.iter().map(|(slot, source, target)| {
            let value = subject.value(*source, frame.arena)?;
            frame.set(*slot, value);
            if value.is_null() { Ok(()) } else { finding.set(target, value) }
        });
        let result = written.fold(Ok(()), Result::and);
        finding.finish();
        result
    }

    /// Whom the finding that has been drafted in `frame` is about.
    pub fn entity<'a>(&'a self, frame: &'a Frame<'a>) -> Result<Option<&'a str>> {
        runtime::entity(&self.entity, frame)
    }
}

impl<'a> Subject<'a> {
    #[inline]
    fn fill(self, slots: &[(SlotId, FieldSource)], frame: &Frame<'a>) -> Result<()> {
        for (slot, source) in slots {
            frame.set(*slot, self.value(*source, frame.arena)?);
        }
        Ok(())
    }

    #[inline]
    fn value(self, source: FieldSource, arena: &'a Arena) -> Result<Value<'a>> {
        let millis = |micros: i64| Value::Int(micros.div_euclid(1000));
        Ok(match source {
            FieldSource::TrackerName => Value::Text(self.tracker),
            FieldSource::Time => millis(self.window.time),
            FieldSource::WindowStart => millis(self.window.span().start),
            FieldSource::WindowEnd => millis(self.window.span().end),
            FieldSource::KeyPart(position) => self.observation.key_part(position, arena)?,
            FieldSource::Learning => self.window.is_learning().then_some(true).into(),
            FieldSource::Count => self.window.count().into(),
            FieldSource::Aggregate(position) => self.window.aggregate(position, arena)?,
        })
    }
}

struct FindingNames<'o> {
    fields: &'o [Field],
    slots: &'o [SlotId],
    needed: Vec<(SlotId, FieldSource)>,
    unknown: Vec<String>,
}

impl FindingNames<'_> {
    /// The field with the longest name that `name` starts with, and the path that follows.
    fn find<'n>(&self, name: &'n str) -> Option<(usize, Option<&'n str>)> {
        splits(name).find_map(|(prefix, path)| {
            Some((self.fields.iter().position(|field| field.name == prefix)?, path))
        })
    }
}

impl Names for FindingNames<'_> {
    fn assigns(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn read(&mut self, name: &str, slots: &mut Slots<'_>) -> Term {
        let Some((position, path)) = self.find(name) else {
            self.unknown.push(name.to_owned());
            return Term::null();
        };
        let slot = self.slots[position];
        let source = self.fields[position].source;
        if !self.needed.contains(&(slot, source)) {
            self.needed.push((slot, source));
        }
        path.into_iter().fold(Term::Slot(slot), |map, path| slots.inside(map, path))
    }

    fn whole_event(&mut self, _: &mut Slots<'_>) -> Term {
        self.unknown.push("_".to_owned());
        Term::null()
    }
}

/// Points to where a clause reads `name`, or to the tracker if a `def` does.
fn unknown_name(name: &str, definition: &TrackerDefinition<'_>) -> Diagnostic {
    fn find<'t>(tree: &'t ast::Expr, name: &str) -> Option<&'t ast::Expr> {
        match &tree.kind {
            ExprKind::Name(found) if found == name => Some(tree),
            _ => tree.children().into_iter().find_map(|child| find(child, name)),
        }
    }
    let block = definition.block;
    let reader = walk::on_windows(block).find_map(|tree| find(tree, name));
    Code::UnknownName
        .error(format_args!(
            "`{name}` is neither a `per` field nor an aggregate of the tracker `{}`",
            block.name.text
        ))
        .at(reader.map_or(&block.name.span, |reader| &reader.span))
        .help(format_args!(
            "a tracker keeps only those; add `{name} := LAST({name})` to keep this too"
        ))
        .did_you_mean(name, definition.fields.iter().map(|field| &*field.name))
}
