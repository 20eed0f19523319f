//! `sidereal fmt` on files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::common::Scratch;

const UNTIDY: &str = "const  A:=1";
const TIDY: &str = "const A := 1\n";

#[test]
fn it_formats_the_rule_files_of_a_folder_and_nothing_else() {
    let scratch = Scratch::new();
    let read = |name| fs::read_to_string(scratch.path(name)).unwrap();
    for name in ["r/a.stellar", "r/lib/b.stellar", "r/.git/c.stellar", "r/d.json", "real"] {
        scratch.write(name, UNTIDY);
    }
    scratch.write("r/broken.stellar", "time t\nconst  B:=(1");
    symlink("../real", scratch.path("r/link.stellar")).unwrap();
    symlink(".", scratch.path("r/loop")).unwrap();
    fs::set_permissions(scratch.path("r/a.stellar"), Permissions::from_mode(0o640)).unwrap();

    let checked = scratch.run(&["fmt", "--check", "r/lib"]);
    assert_eq!((checked.code, &*checked.stdout), (1, "would format r/lib/b.stellar\n"));
    assert_eq!(read("r/lib/b.stellar"), UNTIDY);

    scratch.run(&["fmt", "r"]).fails(1, "r/broken.stellar:2");
    assert_eq!(["r/a.stellar", "r/lib/b.stellar", "real"].map(read), [TIDY; 3]);
    assert_eq!(["r/.git/c.stellar", "r/d.json"].map(read), [UNTIDY; 2]);
    assert_eq!(read("r/broken.stellar"), "time t\nconst  B:=(1");
    assert!(scratch.path("r/link.stellar").is_symlink());
    let mode = scratch.path("r/a.stellar").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o640);
    assert_eq!(scratch.run(&["fmt", "--check", "r/lib"]).succeeds().stdout, "");
}

#[test]
fn it_says_what_it_cannot_format() {
    let scratch = Scratch::new();
    scratch.run(&["fmt", "--check"]).fails(2, "found no .stellar file");
    scratch.run(&["fmt", "missing.stellar"]).fails(2, "cannot read missing.stellar");
    scratch.write("latin.stellar", b"const  A:='\xe9'");
    scratch.run(&["fmt"]).fails(1, "UTF-8");
    assert_eq!(scratch.pipe(&["fmt", "-"], UNTIDY).succeeds().stdout, TIDY);
    assert_eq!(scratch.pipe(&["fmt", "-"], "const A :=").fails(1, "error").stdout, "");
}

#[test]
fn a_tracker_goes_on_counting_under_the_same_names() {
    let scratch = Scratch::new();
    let rules = "sensor s when true\ntrack t{per TO_LOWER( user ),n+1\nwindow   1h\n\
                 total:=SUM( n*2 )\nemit when total>=4}";
    let file = scratch.write("s.stellar", rules);
    let event = r#"{"timestamp": 1700000000, "user": "A", "n": 1}"#;
    let run = || scratch.pipe(&["run", "--rules", "s.stellar", "--state", "state"], event).events();
    assert_eq!(run().len(), 1);
    scratch.run(&["fmt"]).succeeds();
    assert!(fs::read_to_string(file).unwrap().contains("  total := SUM(n * 2)\n"));
    let finding = run().remove(1);
    assert_eq!((&finding["total"], &finding["TO_LOWER( user )"]), (&4.into(), &"a".into()));
}
