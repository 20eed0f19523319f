//! Patterns from a `regexes.yaml` of the user's, which the `uaparser` crate runs.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use uaparser::{Client, Parser, UserAgentParser};

use super::matcher::Product;
use crate::input::{self, FileStamp};

pub(super) struct PatternFile {
    pub path: PathBuf,
    pub stamp: FileStamp,
    parser: UserAgentParser,
}

impl PatternFile {
    pub fn read(path: &Path) -> io::Result<Self> {
        let stamp = path.metadata()?.into();
        let yaml = io::read_to_string(input::open(path, None)?)?;
        let parser = UserAgentParser::from_bytes(yaml.as_bytes()).map_err(io::Error::other)?;
        Ok(Self { path: path.to_owned(), stamp, parser })
    }

    /// The client, the operating system and the device.
    pub fn products(&self, text: &str) -> [Product; 3] {
        let Client { user_agent: client, os, device } = self.parser.parse(text);
        [
            product(client.family, &[client.major, client.minor, client.patch]),
            product(os.family, &[os.major, os.minor, os.patch, os.patch_minor]),
            product(device.family, &[]),
        ]
    }
}

fn product(name: Cow<'_, str>, version: &[Option<Cow<'_, str>>]) -> Product {
    let parts = version.iter().flatten().filter(|part| !part.is_empty());
    let version = parts.map(|part| &**part).collect::<Vec<_>>().join(".");
    Product { name: name.into_owned(), version }
}
