//! A host program: it loads a sensor once, adds a function of its own, and shares
//! both between threads.
//!
//! Run it from the repository with `cargo run --example embed`.

use std::error::Error;
use std::thread;

use sidereal::{Config, Engine, Enrichment, Event, Function, Value};

const RULES: &str = r#"
sensor login when exists(user)

enrich {
  team := TEAM_OF(user)
}

alert "Contractor on a domain controller" {
  when team == 'contractors' and STARTS_WITH(host, 'dc-')
  score 70
  reason FORMAT('%s signed in to %s', user, host)
}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("login.stellar"), RULES)?;

    let mut config = Config::default();
    config.rules = Some(folder.path().into());
    config.functions.push(Function::new(
        "TEAM_OF",
        &["user"],
        "The user's team.",
        |arguments, _| {
            Ok(match arguments[0] {
                Value::Text(user) if user.starts_with("ext_") => "contractors".into(),
                Value::Text(_) => "staff".into(),
                _ => Value::Null,
            })
        },
    ));
    let engine = Engine::load(&config)?;

    // The simple way: any thread may call `enrich`.
    let mut event = Event::new(r#"{"user": "ext_17", "host": "dc-01"}"#);
    engine.enrich(&mut event)?;
    println!("score {}: {event}", event.get("threat.triage.score")?);

    // The fast way: a handle for each thread, and lines of bytes in and out.
    thread::scope(|threads| {
        for line in [r#"{"user": "svc_backup", "host": "dc-01"}"#, "not JSON"] {
            let mut handle = engine.handle();
            threads.spawn(move || {
                let mut out = Vec::new();
                match handle.process(line.as_bytes(), &mut out) {
                    Ok(_) => println!("{}", String::from_utf8_lossy(&out)),
                    Err(reason) => println!("rejected: {reason}"),
                }
            });
        }
    });
    Ok(())
}
