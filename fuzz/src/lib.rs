//! What the fuzz targets share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Options, Output, Pipeline};
use sidereal::{Config, Engine};
use tempfile::TempDir;

/// An event with a field of each kind.
pub const EVENT: &str = r#"{"t":"Admin é/../x","n":443,"f":-0.5,"b":true,"z":null,"e":"",
    "ip":"10.1.2.3","ip6":"2001:db8::1","url":"https://a.example.co.uk:8/p?q=1","l":[1,"2",[3]],
    "m":{"k":"v","o":{"p":1}},"a.b":1,"timestamp":1750000000000}"#;

static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// A folder of this process alone.
pub fn scratch() -> &'static Path {
    SCRATCH.path()
}

/// Writes a file into the scratch folder.
pub fn write(name: &str, contents: &[u8]) -> PathBuf {
    let path = SCRATCH.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    path
}

/// Offline, and away from the user's store.
pub fn config() -> Config {
    let mut config = Config::default();
    config.settings.offline = true;
    config.settings.store = Some(SCRATCH.path().join("store"));
    config
}

/// Loads a rule file. Its errors must be printable.
pub fn load(name: &str, contents: &[u8]) -> Option<Engine> {
    let mut config = config();
    config.rules = Some(write(name, contents));
    Engine::load(&config).inspect_err(|errors| assert!(!errors.to_string().is_empty())).ok()
}

/// Whatever a rule file that loads does to an event, a JSON object must come out.
pub fn load_and_run(name: &str, contents: &[u8]) {
    let Some(engine) = load(name, contents) else { return };
    for sensor in engine.sensor_names() {
        let mut event = sidereal::Event::new(EVENT);
        sidereal::Enrichment::enrich(&engine.sensor(sensor).unwrap(), &mut event).unwrap();
        serde_json::from_str::<serde::de::IgnoredAny>(event.json()).unwrap();
    }
}

/// Goes on from the scratch folder's `state`, if that loads. No event may be rejected.
pub fn run_with_state(rules: &[u8], events: Events) {
    let mut config = config();
    config.rules = Some(write("main.stellar", rules));
    let mut options = Options::default();
    options.threads = std::num::NonZeroUsize::MIN;
    options.state = Some(scratch().join("state"));
    let Ok(pipeline) = Pipeline::load(&config, options, |_| ()) else { return };
    let running = pipeline.start(events, Output::new("nothing", std::io::sink()), None).unwrap();
    assert_eq!(running.join().unwrap().rejected, 0);
}
