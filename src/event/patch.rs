//! Finding where a write lands: on a member that the event has, or inside one.

use super::View;
use super::additions::{Additions, Blocked};
use super::edits::{MemberEdit, MemberEdits};
use super::existing::{ExistingMembers, concat};
use super::scan::TOP;
use super::schema::{FieldId, Role, Target, prefixes};
use crate::value::{Arena, Error, Result};

/// The field and the last name of each prefix of a path.
type Way<'a> = &'a [(FieldId, String)];

/// A field to write: a target, or a key that unfolds under it.
#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    pub target: &'a Target,
    pub key: Option<&'a str>,
}

impl<'a> Path<'a> {
    fn text(self, arena: &'a Arena) -> &'a str {
        match (self.target.path(), self.key) {
            (path, None) | ("", Some(path)) => path,
            (target, Some(key)) => concat(arena, &[target, ".", key]),
        }
    }
}

pub(super) struct Patch<'a> {
    event: &'a View<'a>,
    arena: &'a Arena,
    edits: MemberEdits<'a>,
    additions: Additions<'a>,
    /// Only for an event in which the fields that the rules name do not tell all.
    existing: Option<ExistingMembers<'a>>,
    /// The target under which the last write unfolded, and its place among the additions.
    unfolding: Option<(FieldId, usize)>,
}

impl<'a> Patch<'a> {
    pub fn new(event: &'a View<'a>, arena: &'a Arena) -> Self {
        let mut edits = MemberEdits::new(event, arena);
        // Of a repeated key only the last counts, so the others go before a write can land in them.
        let existing =
            (event.scan.ambiguous || event.scan.flags & Role::UNDER_TARGET != 0).then(|| {
                ExistingMembers::new(event, arena, |member| {
                    edits.decide(member, MemberEdit::Removed)
                })
            });
        let additions = Additions::new(arena.bump());
        Self { event, arena, edits, additions, existing, unfolding: None }
    }

    /// Removes every member that has the flag.
    pub fn remove_flagged(&mut self, flag: u8) {
        for (member, position) in self.event.scan.members.iter().zip(0..) {
            if member.flags & flag != 0 {
                self.edits.decide(position, MemberEdit::Removed);
            }
        }
    }

    /// Gives `path` the value `json`, or none. A member that the event has changes where it stands.
    #[inline]
    pub fn set(&mut self, path: Path<'a>, json: Option<&'a [u8]>, nested: bool) -> Result<()> {
        let unfolding = self.unfolding.take();
        let added = match (self.replace(path, json), nested, path.key, unfolding) {
            (true, ..) => Ok(()),
            (_, false, ..) => {
                let top = self.additions.inside(TOP);
                self.additions.set(top, path.text(self.arena), json);
                Ok(())
            }
            (_, _, Some(key), Some((target, object))) if target == path.target.field => {
                self.unfolding = unfolding;
                self.additions.set_nested(object, key, json)
            }
            _ => self.add_nested(path, json),
        };
        match added {
            Err(Blocked) if json.is_some() => Err(Error::new(format_args!(
                "cannot write `{}` under a field that holds a plain value",
                path.text(self.arena)
            ))),
            _ => Ok(()),
        }
    }

    /// Tells whether the event has the field. Its last spelling changes, and any others go.
    #[inline]
    fn replace(&mut self, path: Path<'a>, json: Option<&'a [u8]>) -> bool {
        let mut edit = json.map_or(MemberEdit::Removed, MemberEdit::Replaced);
        let mut placed = false;
        let land = |member| {
            if self.edits.is_reachable(member) {
                self.edits.decide(member, std::mem::replace(&mut edit, MemberEdit::Removed));
                placed = true;
            }
        };
        match (&self.existing, path.key) {
            (Some(existing), _) => existing.at(path.text(self.arena)).for_each(land),
            (None, None) => self.event.scan.position(path.target.field).into_iter().for_each(land),
            (None, Some(_)) => {}
        }
        placed
    }

    /// Adds `path` inside the deepest object of the event that lies on the way to it.
    fn add_nested(&mut self, path: Path<'a>, json: Option<&'a [u8]>) -> Result<(), Blocked> {
        let Path { target, key } = path;
        let adds = json.is_some();
        if self.existing.is_some() || target.path().is_empty() {
            let path = path.text(self.arena);
            let (object, rest) = self.deepest_by_path(path, adds)?;
            return self.additions.set_nested(object, rest, json);
        }
        let outer = target.way.len() - usize::from(key.is_none());
        let (mut object, rest) = self.deepest_by_field(&target.way[..outer], adds)?;
        for (_, name) in rest {
            match self.additions.enter(object, name, adds)? {
                Some(inner) => object = inner,
                None => return Ok(()),
            }
        }
        match key {
            Some(key) => {
                self.unfolding = Some((target.field, object));
                self.additions.set_nested(object, key, json)
            }
            None => {
                self.additions.set(object, &target.way[outer].1, json);
                Ok(())
            }
        }
    }

    /// Where the additions to the deepest object on the way go, and the rest of the way.
    fn deepest_by_field(&mut self, way: Way<'a>, adds: bool) -> Result<(usize, Way<'a>), Blocked> {
        for (depth, (field, _)) in way.iter().enumerate().rev() {
            if let Some(member) = self.event.scan.position(*field)
                && self.edits.is_reachable(member)
                && self.edits.open(member, adds)?
            {
                return Ok((self.additions.inside(member), &way[depth + 1..]));
            }
        }
        Ok((self.additions.inside(TOP), way))
    }

    fn deepest_by_path(&mut self, path: &'a str, adds: bool) -> Result<(usize, &'a str), Blocked> {
        for prefix in prefixes(path).rev() {
            let mut members = self.existing.iter().flat_map(|existing| existing.at(prefix));
            if let Some(member) = members.find(|member| self.edits.is_reachable(*member))
                && self.edits.open(member, adds)?
            {
                return Ok((self.additions.inside(member), &path[prefix.len() + 1..]));
            }
        }
        Ok((self.additions.inside(TOP), path))
    }

    /// Writes the event's members, each followed by a comma.
    pub fn write_members(&self, out: &mut Vec<u8>) {
        self.edits.write_inside(TOP, &self.additions, out);
    }
}
