//! The fields that the rules read and write.

use std::sync::LazyLock;

use indexmap::IndexMap;

use super::loose::ANY_NAME;
use super::snippet::Snippet;
use crate::value::write_escaped;

/// Where the engine writes its own conclusions. Nothing that an event brings here is believed.
const VERDICTS: [&str; 4] = ["threat.triage", "threat.suppressed_by", "threatintels", "sidereal"];

/// One of the [`VERDICTS`], by its position.
#[derive(Clone, Copy)]
pub(crate) enum Conclusion {
    Triage = 0,
    SuppressedBy = 1,
    Sidereal = 3,
}

impl Conclusion {
    /// Every schema starts with these, so they are the same in each.
    #[inline]
    pub fn target(self) -> &'static Target {
        static TARGETS: LazyLock<[Target; 4]> =
            LazyLock::new(|| VERDICTS.map(|root| Schema::default().target(root)));
        &TARGETS[self as usize]
    }
}

/// Tells whether a dotted path lies where the engine writes its conclusions.
pub(crate) fn is_verdict(path: &str) -> bool {
    VERDICTS.iter().any(|root| {
        path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

/// Like [`is_verdict`], and also true of the flag that an event may bring along.
pub(crate) fn is_set_by_engine(path: &str) -> bool {
    path == "is_alert" || is_verdict(path)
}

/// A dotted path in a [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FieldId(pub(super) u32);

impl FieldId {
    /// Stands for every path that no rule names.
    pub(super) const OTHER: Self = Self(0);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every path that some rule reads or writes, and every prefix of one.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    paths: IndexMap<String, Use>,
}

#[derive(Clone, Debug, Default)]
struct Use {
    /// Rules write this path or one under it.
    written: bool,
    /// Rules write this path, so a map may unfold under it.
    target: bool,
    /// A shape reads what lies under any name in it.
    is_open: bool,
    /// The paths under this one, which lead through its value if that is a list.
    below: Vec<FieldId>,
}

/// A field that rules write.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(super) field: FieldId,
    pub(super) path: String,
    /// The field and the last name of each prefix of the path, and of the path itself.
    pub(super) way: Vec<(FieldId, String)>,
    /// `,"path":`
    pub(super) key: Snippet,
    /// `,"path.`
    pub(super) key_prefix: Snippet,
}

impl Target {
    pub fn path(&self) -> &str {
        &self.path
    }
}

/// What a member of an event means to the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Role {
    pub field: FieldId,
    pub flags: u8,
}

impl Role {
    /// Rules may write this path or one under it.
    pub const WRITTEN: u8 = 1;
    /// It lies under a target, where a map may unfold.
    pub const UNDER_TARGET: u8 = 2;
    pub const VERDICT: u8 = 4;
    const IS_ROOT: u8 = 8;
    /// A shape may read it, or what lies under it, by a path that does not spell its key.
    pub const LOOSE: u8 = 16;

    pub const ROOT: Self = Self { field: FieldId::OTHER, flags: Self::IS_ROOT };
    pub const IGNORED: Self = Self { field: FieldId::OTHER, flags: 0 };
}

impl Default for Schema {
    fn default() -> Self {
        // The first entry only holds the place of `FieldId::OTHER`.
        let mut schema = Self { paths: IndexMap::from([("\n".to_owned(), Use::default())]) };
        for root in VERDICTS {
            schema.target(root);
        }
        schema
    }
}

impl Schema {
    /// Registers a path to be read.
    pub fn field(&mut self, path: &str) -> FieldId {
        self.register(path, false)
    }

    /// Registers a path to be read with [`View::get_loosely`](super::View::get_loosely).
    pub fn loose_field(&mut self, path: &str) -> FieldId {
        let field = self.field(path);
        if let Some((object, _)) = path.split_once(&format!(".{ANY_NAME}.")) {
            self.paths[object].is_open = true;
        }
        field
    }

    /// Registers a path to be written.
    pub fn target(&mut self, path: &str) -> Target {
        let field = self.register(path, true);
        self.paths[field.index()].target = true;
        let mut opening = b",\"".to_vec();
        write_escaped(&mut opening, path);
        let [key, key_prefix] =
            [&b"\":"[..], b"."].map(|end| Snippet::new(&[&opening, end].concat()));
        let fields = prefixes(path).chain([path]).map(|prefix| self.field(prefix));
        let way = fields.zip(path.split('.').map(str::to_owned)).collect();
        Target { field, path: path.to_owned(), way, key, key_prefix }
    }

    fn register(&mut self, path: &str, written: bool) -> FieldId {
        let mut above: Vec<FieldId> = Vec::new();
        for prefix in prefixes(path).chain([path]) {
            let known = self.paths.len();
            let entry = self.paths.entry(prefix.to_owned());
            let field = FieldId(entry.index() as u32);
            entry.or_default().written |= written;
            if field.index() == known && !is_verdict(prefix) {
                above.iter().for_each(|outer| self.paths[outer.index()].below.push(field));
            }
            above.push(field);
        }
        above[above.len() - 1]
    }

    #[inline]
    pub(super) fn below(&self, field: FieldId) -> &[FieldId] {
        &self.paths[field.index()].below
    }

    pub(super) fn len(&self) -> usize {
        self.paths.len()
    }

    pub fn path(&self, field: FieldId) -> &str {
        self.paths.get_index(field.index()).map_or("", |(path, _)| path)
    }

    /// The role of the member `key` of an object that has the role `parent`.
    pub(super) fn role(&self, parent: Role, key: &str) -> Role {
        let path = match parent.field {
            FieldId::OTHER if parent == Role::ROOT => key.to_owned(),
            FieldId::OTHER => return parent,
            field => format!("{}.{key}", self.path(field)),
        };
        let known = self.paths.get_full(&path);
        // Every prefix of a registered path is registered, so the first unknown one ends the search.
        let above = || prefixes(&path).map_while(|prefix| self.paths.get(prefix));
        let under_target = above().any(|used| used.target);
        let is_loose = key.contains(' ') || above().any(|used| used.is_open);
        // A map that is assigned to the empty name unfolds anywhere.
        let under_target = under_target || self.paths.get("").is_some_and(|used| used.target);
        let flag = |flag, holds| if holds { flag } else { 0 };
        Role {
            field: known.map_or(FieldId::OTHER, |(index, ..)| FieldId(index as u32)),
            flags: flag(
                Role::WRITTEN,
                under_target || known.is_some_and(|(.., used)| used.written),
            ) | flag(Role::UNDER_TARGET, under_target)
                | flag(Role::VERDICT, is_verdict(&path))
                | flag(Role::LOOSE, is_loose),
        }
    }
}

/// `a` and `a.b` for `a.b.c`.
pub(crate) fn prefixes(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('.').map(|(dot, _)| &path[..dot])
}
