//! Builds the packaged sensors and the user-agent patterns into the program.

#[path = "src/enrich/user_agent/generate/mod.rs"]
mod user_agents;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("packaged_rules.rs"), packaged_rules()?)?;

    let uap_core = ua_parser_package(&out)?.join("uap-core");
    let patterns = fs::read_to_string(uap_core.join("regexes.yaml"))?;
    fs::write(out.join("user_agent_patterns.rs"), user_agents::tables(&patterns)?)?;
    // For the tests, which run uap-core's own cases.
    println!("cargo::rustc-env=UAP_CORE={}", uap_core.display());
    Ok(())
}

/// An expression that lists the name and text of each `rules/*.stellar`, in name order.
fn packaged_rules() -> Result<String> {
    println!("cargo::rerun-if-changed=rules");
    let mut names = Vec::new();
    for entry in fs::read_dir("rules")? {
        names.extend(
            entry?.file_name().into_string().ok().filter(|name| name.ends_with(".stellar")),
        );
    }
    names.sort();

    let mut code = String::from("&[\n");
    for name in names {
        writeln!(
            code,
            r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/", {name:?}))),"#
        )?;
    }
    Ok(code + "]")
}

/// The folder of the `ua-parser` package, which ships uap-core's patterns and test files.
///
/// Asked about this crate, `cargo metadata` would want every development and optional dependency downloaded.
/// So it is asked about a package that needs `ua-parser` alone, which this very build has fetched.
fn ua_parser_package(out: &Path) -> Result<PathBuf> {
    let ours = fs::read_to_string("Cargo.toml")?;
    let inline = ours.lines().find(|line| line.starts_with("ua-parser = "));
    // `cargo package` rewrites each dependency as a table.
    let table = ours.split("\n\n").find(|table| table.starts_with("[dependencies.ua-parser]"));
    let dependency = inline.or(table).ok_or("Cargo.toml does not name ua-parser")?;

    let manifest = out.join("probe/Cargo.toml");
    fs::create_dir_all(out.join("probe"))?;
    let header = "[package]\nname = 'probe'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]";
    fs::write(&manifest, format!("{header}\n{dependency}\n"))?;

    let output = Command::new(env::var("CARGO")?)
        .args([
            "metadata",
            "--format-version=1",
            "--offline",
            "--filter-platform",
            &env::var("TARGET")?,
        ])
        .arg("--manifest-path")
        .arg(&manifest)
        .output()?;
    if !output.status.success() {
        return Err(
            format!("cargo metadata failed: {}", String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .filter(|package| package["name"] == "ua-parser")
        .find_map(|package| Path::new(package["manifest_path"].as_str()?).parent());
    Ok(manifest.ok_or("cargo metadata does not list ua-parser")?.to_owned())
}
