//! From a `triageConfig` to rules and their aggregator.

use jsonc_parser::ast::{ObjectProp, Value};

use super::json::{ConfigReader, expression_in};
use crate::diagnostic::{Code, Span};
use crate::load::stellar::one_of;
use crate::model::{Aggregator, SensorModel};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::items::{Rule, Scoring};

const TRUMP: &str = "negativeValuesTrump";

/// The text that Metron takes for a boolean.
const BOOLEANS: [(&str, bool); 10] = [
    ("true", true),
    ("false", false),
    ("yes", true),
    ("no", false),
    ("y", true),
    ("n", false),
    ("on", true),
    ("off", false),
    ("1", true),
    ("0", false),
];

impl ConfigReader<'_> {
    pub fn triage(&mut self, triage: Option<&Value>, sensor: &mut SensorModel) {
        let triage = self.record(triage, &["riskLevelRules", "aggregator", "aggregationConfig"]);
        let name = triage.get("aggregator").and_then(|name| self.text(name));
        let aggregator = name.map(|name| one_of("an aggregator", &name, &Aggregator::NAMED));
        sensor.aggregator = self.keep(aggregator.transpose()).flatten().unwrap_or_default();
        sensor.negative_trumps = self.negative_trumps(triage.get("aggregationConfig"));
        sensor.rules = match triage.get("riskLevelRules") {
            None => Vec::new(),
            Some(Value::Array(rules)) => rules.elements.iter().flat_map(|r| self.rule(r)).collect(),
            Some(rules @ Value::Object(_)) => {
                self.members(Some(rules)).0.values().map(|rule| self.old_rule(rule)).collect()
            }
            Some(other) => {
                self.keep(Err(self.expected("a list of rules", other))).unwrap_or_default()
            }
        };
    }

    fn negative_trumps(&mut self, options: Option<&Value>) -> bool {
        let options = self.members(options);
        for (key, member) in options.0.iter().filter(|(key, _)| **key != TRUMP) {
            let warning = Code::NoEffect
                .warning(format_args!("`{key}` has no effect"))
                .at(&self.span(&member.name))
                .help(format_args!("the only option is `{TRUMP}`"));
            self.loaded.warnings.push(warning);
        }
        let spelling = options.get(TRUMP).and_then(|value| self.text(value));
        spelling.and_then(|text| self.keep(one_of("a boolean", &text, &BOOLEANS))).unwrap_or(true)
    }

    fn rule(&mut self, rule: &Value) -> Option<Rule> {
        let earlier_problems = self.loaded.problems.0.len();
        let known = ["name", "comment", "comments", "rule", "score", "reason"];
        let members = self.record(Some(rule), &known);
        let start = self.start_of(rule);
        // A key that seems to be missing may be one that was misspelt.
        if self.loaded.problems.0.len() == earlier_problems {
            for key in ["rule", "score"].into_iter().filter(|key| members.get(key).is_none()) {
                self.report(
                    Code::MissingClause.error(format_args!("this rule has no `{key}`")).at(&start),
                );
            }
        }
        let name = members.get("name").and_then(|name| self.text(name));
        let comment = members.get("comment").or_else(|| members.get("comments"));
        let scoring = Scoring {
            score: members.get("score").and_then(|score| self.score(score)),
            reason: members.get("reason").and_then(|reason| self.reason(reason)),
            comment: comment.and_then(|comment| self.text(comment)).map(|comment| comment.text),
            tags: None,
            ..Scoring::default()
        };
        let condition = members.get("rule")?;
        let when = self.expression(condition).unwrap_or_else(|| always(self.span(condition)));
        let span = name.as_ref().map_or_else(|| self.span(condition), |name| name.span.clone());
        Some(Rule { name, raises_alert: false, is_sigma: false, when, scoring, span })
    }

    /// `"condition": score`, from before Metron 0.3.1.
    fn old_rule(&mut self, member: &ObjectProp) -> Rule {
        let span = self.span(&member.name);
        let when = self.key_expression(member).unwrap_or_else(|| always(span.clone()));
        let scoring = Scoring { score: self.score(&member.value), ..Scoring::default() };
        Rule { name: None, raises_alert: false, is_sigma: false, when, scoring, span }
    }

    fn score(&mut self, score: &Value) -> Option<Expr> {
        let blank =
            |config: &Self| Code::InvalidConfig.error("the score is blank").at(&config.span(score));
        self.expression(score).or_else(|| self.keep(Err(blank(self))))
    }

    fn reason(&mut self, reason: &Value) -> Option<Expr> {
        let Value::StringLit(string) = reason else { return self.expression(reason) };
        let parsed = self.inside(string, expression_in)?;
        let is_prose = !string.value.contains(['\'', '"', '(']);
        self.keep(parsed.map_err(|problem| match is_prose {
            true => problem.help("a reason is an expression, so put plain words in single quotes"),
            false => problem,
        }))
    }
}

/// A blank condition matches every alert.
fn always(span: Span) -> Expr {
    Expr { kind: ExprKind::Bool(true), span }
}
