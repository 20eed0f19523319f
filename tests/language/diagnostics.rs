//! Each rule file or folder in `diagnostics/` fails to load, with the messages in the `.stderr`
//! file beside it.

use crate::common::{Scratch, assert_recorded, project};

#[test]
fn broken_rules_give_the_recorded_messages() {
    let folder = project("tests/language/diagnostics");
    let mut checked = 0;
    for entry in folder.read_dir().unwrap() {
        let case = entry.unwrap().path();
        let golden = case.with_extension("stderr");
        if case == golden {
            continue;
        }
        let scratch = Scratch::new();
        let name = case.file_name().unwrap().to_str().unwrap();
        let mut command = scratch.command(&["run", "--rules", name]);
        command.current_dir(&folder).env("SIDEREAL_STORE", scratch.path("store"));
        let output = command.output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{name}:\n{messages}");
        assert_recorded(&golden, &messages);
        checked += 1;
    }
    assert!(checked > 0);
}
