//! Imports run one way, as ARCHITECTURE.md says.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: &[&[&str]] = &[
    &["value", "diagnostic", "input"],
    &["csv"],
    &["syntax", "event", "enrich", "tables"],
    &["resources", "formats"],
    &["eval", "model"],
    &["functions", "load", "runtime"],
    &["track"],
    &["compile"],
    &["engine"],
    &["pipeline"],
    &["authoring"],
    &["kafka"],
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn a_folder_imports_only_from_those_below_it() {
    let mut wrong = Vec::new();
    for (level, folder) in
        (0..).zip(LAYERS).flat_map(|(n, layer)| layer.iter().map(move |f| (n, f)))
    {
        for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder)) {
            let text = fs::read_to_string(&path).unwrap();
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                for rest in line.split("crate::").skip(1) {
                    let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                    if used != *folder && !LAYERS[..level].concat().contains(&used) {
                        wrong.push(format!("{}: {}", path.display(), line.trim()));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
