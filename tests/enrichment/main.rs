//! GeoIP, user agents, Community ID, and the packaged sensors that use them.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/sample_geoip.rs"]
#[expect(dead_code, reason = "its `main` is for the example")]
mod mmdb;

mod community_id;
mod download;
mod geoip;
mod sensors;
mod user_agents;

use std::path::PathBuf;

use serde_json::Value;
use sidereal::{Config, Diagnostics, Expression};

fn compile(source: &str, geoip: &[PathBuf]) -> Result<Expression, Diagnostics> {
    let mut config = Config::default();
    config.settings.offline = true;
    config.settings.geoip = geoip.to_vec();
    Expression::compile(source, &config)
}

/// The value of an expression for an event, or the message of its error.
fn evaluate(expression: &Expression, event: Value) -> Result<Value, String> {
    let value = expression.eval(&event.to_string()).map_err(|error| error.to_string())?;
    Ok(serde_json::from_str(&value.get().to_json().unwrap()).unwrap())
}

/// A database that knows one network, and of that only the city.
fn one_city(name: &str) -> Vec<u8> {
    mmdb::database("Test", 24, &[("192.0.2.0/24", serde_json::json!({"city": name}))])
}
