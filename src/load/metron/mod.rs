//! From a Metron sensor config to a sensor.

mod json;
mod stage;
mod triage;

use std::path::Path;
use std::sync::Arc;

use json::ConfigReader;
use jsonc_parser::ast::Value;

use super::LoadedRules;
use crate::diagnostic::{Code, Diagnostic, Source, Span};
use crate::model::{SensorModel, Stage};
use crate::syntax::ast::Name;

const SECTIONS: [&str; 3] = ["enrichment", "threatIntel", "configuration"];

/// Configs from before Metron 0.3.1 also held these indexing settings.
const OLD_KEYS: [&str; 2] = ["index", "batchSize"];

/// Keys that give away Metron's other kinds of JSON file.
const OTHER_FILES: [(&str, &[&str]); 5] = [
    ("a parser config", &["parserClassName", "sensorTopic", "parserConfig"]),
    ("an indexing config", &["hdfs", "elasticsearch", "solr"]),
    ("the global config", &["es.clustername", "es.ip", "solr.zookeeper", "fieldValidations"]),
    ("the profiler config", &["profiles"]),
    ("an extractor config", &["extractor", "sensorToFieldList"]),
];

/// Loads a config as the sensor that is named after its file.
pub(super) fn load(
    path: &Path,
    source: &Arc<Source>,
    loaded: &mut LoadedRules,
) -> Option<SensorModel> {
    let mut config = ConfigReader { source, loaded };
    let root = json::parse(source).and_then(|root| recognise(root, &config));
    let root = config.keep(root)?;
    let text = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut sensor = SensorModel::new(Name { text, span: config.start_of(&root) });

    let top = config.record(Some(&root), &[&SECTIONS[..], &OLD_KEYS].concat());
    let enrichment =
        config.record(top.get("enrichment"), &["fieldMap", "fieldToTypeMap", "config"]);
    let threat = config
        .record(top.get("threatIntel"), &["fieldMap", "fieldToTypeMap", "config", "triageConfig"]);
    let for_all = config.constants(top.get("configuration"));
    let for_enrichment = config.constants(enrichment.get("config"));
    let for_threat = config.constants(threat.get("config"));

    sensor.lenient_alert_flag = true;
    sensor.stages = vec![
        Stage {
            groups: config.groups(&enrichment, &stage::ENRICHMENT),
            has_local_variables: true,
            defaults: [&for_enrichment[..], &for_all].concat(),
        },
        Stage {
            groups: config.groups(&threat, &stage::THREAT),
            has_local_variables: true,
            defaults: [&for_enrichment[..], &for_all, &for_threat].concat(),
        },
    ];
    sensor.rule_defaults = [for_all, for_threat].concat();
    config.triage(threat.get("triageConfig"), &mut sensor);
    Some(sensor)
}

/// Whether this is one of the files of settings that Metron keeps beside its sensors' folders.
pub(super) fn is_settings(path: &Path, source: &Arc<Source>) -> bool {
    (path.ends_with("global.json") || path.ends_with("profiler.json"))
        && json::parse(source).is_ok_and(|root| !has_any(&root, &SECTIONS))
}

/// A warning if a file of Metron's that is not loaded holds logic: profiles or transformations.
pub(super) fn ignored_logic(source: &Arc<Source>) -> Option<Diagnostic> {
    const ADVICE: [(&str, &str); 2] = [
        ("profiles", "rewrite them as trackers; see docs/recipes.md"),
        ("fieldTransformations", "move them into the `enrichment` stage of the sensor's config"),
    ];
    let root = json::parse(source).ok()?;
    ADVICE.into_iter().find_map(|(key, advice)| {
        let list = root.as_object()?.get_array(key).filter(|list| !list.elements.is_empty())?;
        let place = Span::new(source, list.range.start..list.range.start + 1);
        let message = format!("the `{key}` in {} are ignored", source.name());
        Some(Code::NoEffect.warning(message).at(&place).help(advice))
    })
}

fn has_any(root: &Value, keys: &[&str]) -> bool {
    root.as_object().is_some_and(|object| keys.iter().any(|key| object.get(key).is_some()))
}

/// Refuses JSON that is something else altogether, with one error in place of one for each key.
fn recognise<'j>(root: Value<'j>, config: &ConfigReader) -> Result<Value<'j>, Diagnostic> {
    let is_plausible = root.as_object().is_some_and(|object| {
        let is_known = |key: &str| {
            OLD_KEYS.contains(&key) || crate::diagnostic::nearest(key, SECTIONS).is_some()
        };
        object.properties.is_empty() || object.properties.iter().any(|p| is_known(p.name.as_str()))
    });
    if is_plausible {
        return Ok(root);
    }
    let problem = match OTHER_FILES.iter().find(|(_, keys)| has_any(&root, keys)) {
        Some((kind, _)) => Code::InvalidConfig
            .error(format_args!("this is {kind} of Metron's, not a sensor config"))
            .help("the sensor configs are in Metron's `enrichments` folder; point --rules there"),
        None => Code::InvalidConfig.error("this is not a Metron sensor config").help(
            "a sensor config is an object with `enrichment` or `threatIntel`; \
             declare data with `table NAME from \"FILE\"`, or move it out of the rules folder",
        ),
    };
    Err(problem.at(&config.start_of(&root)))
}
