//! A running `sidereal run` follows its tables.

use serde_json::Value;

use crate::common::{Live, Scratch};

fn start(scratch: &Scratch, declaration: &str) -> Live {
    let statement = "x := LOOKUP('t', ip)['by']";
    scratch.write("s.stellar", format!("sensor s\n{declaration}\nenrich {{ {statement} }}"));
    Live::start(scratch.command(&["run", "--rules", "s.stellar", "--sensor", "s"]))
}

impl Live {
    /// Sends events until one finds this row.
    #[track_caller]
    fn comes_to_find(&mut self, wanted: impl Into<Value>) {
        self.ask_until(r#"{"ip": "192.0.2.1"}"#, "x", wanted);
    }
}

#[test]
fn a_run_follows_loads_ignores_and_expiry() {
    let scratch = Scratch::new();
    let mut run = start(&scratch, "table t optional");
    run.comes_to_find(Value::Null);
    scratch.load("f", "ip,by\n192.0.2.1,one\n", &[]).succeeds();
    run.comes_to_find("one");
    scratch.run(&["table", "ignore", "t", "192.0.2.1"]).succeeds();
    run.comes_to_find(Value::Null);
    scratch.run(&["table", "ignore", "t", "192.0.2.1", "--undo"]).succeeds();
    scratch.load("f", "ip,by\n192.0.2.1,two\n", &[]).succeeds();
    run.comes_to_find("two");
    scratch.load("f", "ip,by\n192.0.2.1,two\n", &["--ttl", "1s"]).succeeds();
    run.comes_to_find(Value::Null);
    run.wait_for_message("has expired");
}

#[test]
fn a_dropped_table_stops_matching() {
    let scratch = Scratch::new();
    scratch.load("f", "ip,by\n192.0.2.1,one\n", &[]).succeeds();
    let mut run = start(&scratch, "");
    run.comes_to_find("one");
    scratch.run(&["table", "drop", "t"]).succeeds();
    run.comes_to_find(Value::Null);
}

#[test]
fn a_file_table_is_read_again_unless_it_is_broken() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "ip,by\n192.0.2.1,one\n");
    let mut run = start(&scratch, "table t from \"t.csv\"");
    run.comes_to_find("one");
    scratch.write("t.csv", "");
    run.wait_for_message("has no rows");
    run.comes_to_find("one");
    scratch.write("t.csv", "ip,by\n192.0.2.1,two\n");
    run.comes_to_find("two");
}
