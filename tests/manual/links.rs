//! Every link between the project's pages leads to a file, and to a heading if it names one.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::common::project;
use crate::markdown_in;

static LINK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"`[^`]*`|\]\(([^)]+)\)").unwrap());

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in [markdown_in(""), markdown_in("docs")].concat() {
        for target in links(&page).iter().filter(|target| !leads_somewhere(&page, target)) {
            broken.push(format!("{}: {target}", page.display()));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let listed = Vec::from_iter(links(&project("README.md")).iter().map(|link| project(link)));
    for page in markdown_in("docs") {
        assert!(listed.contains(&page), "{}", page.display());
    }
}

fn links(page: &Path) -> Vec<String> {
    let prose = prose(page);
    let targets = LINK.captures_iter(&prose).filter_map(|link| Some(link.get(1)?.as_str()));
    targets.filter(|target| !target.starts_with("https://")).map(String::from).collect()
}

fn leads_somewhere(page: &Path, target: &str) -> bool {
    let (file, fragment) = target.split_once('#').unwrap_or((target, ""));
    let file = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let has_heading = || prose(&file).lines().filter_map(anchor).any(|it| it == fragment);
    file.exists() && (fragment.is_empty() || has_heading())
}

/// The page without its code blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    let kept = title.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    Some(kept.collect::<String>().replace(' ', "-"))
}
