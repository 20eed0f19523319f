//! Looking things up in tables.

use crate::diagnostic::{Code, Diagnostic, Span};
use crate::eval::{Arity, CallSite, Frame, Omittable, Param, Term, builtins};
use crate::resources::{Resource, TableId};
use crate::tables::Table;
use crate::value::{Arena, Result, Value};

builtins!(
    /// Gives the row of `table` with this key, or null. A number matches its text. An address
    /// matches in any notation, or else by the narrowest CIDR range around it. A list gives the row
    /// of its first item that has one.
    #[example("LOOKUP('assets', '10.0.0.9')['role']", r#""backup""#)]
    #[example("LOOKUP('assets', '192.0.2.200')", "null")]
    #[refused("LOOKUP(TO_LOWER(kind), 'a')", "must be constant")]
    #[effect(Reads)]
    fn LOOKUP<'a>(table: Named<'a>, key: Value<'a>, arena: &'a Arena) -> Result<Option<Value<'a>>> {
        table.0.lookup(key, arena)
    }

    /// Gives the row of the indicator in `table` that covers `value`, or null. It matches like
    /// `LOOKUP`, but ignores case and a final dot, tries a host's parent domains, and tries the host
    /// of a URL or of `host:port`. A `host:port` row needs that port. The row gains `indicator`, the
    /// key that matched, and `feeds`, all that list it.
    #[example("INDICATOR('threat', 'https://www.BAD.example/a')['indicator']", r#""bad.example""#)]
    #[example("INDICATOR('threat', 'https://www.example.com/', 443)", "null")]
    #[effect(Reads)]
    fn INDICATOR<'a>(
        table: Named<'a>,
        value: Value<'a>,
        port: Omittable<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<Option<Value<'a>>> {
        // Sensors write `-` where there is no port, and the host must still be looked up.
        let port = port.0.and_then(Value::as_int).and_then(|port| port.try_into().ok());
        table.0.indicator(value, port, arena)
    }

    /// Gives the row that `LOOKUP(kind, key)` would, or an empty map. A table that was never loaded
    /// is empty. Metron's HBase table and column family may follow, and are ignored.
    #[example("ENRICHMENT_GET('assets', '10.0.0.9')['role']", r#""backup""#)]
    #[example("ENRICHMENT_GET('assets', '192.0.2.200', 'enrichment', 't')", "{}")]
    #[effect(Reads)]
    fn ENRICHMENT_GET<'a>(
        kind: Option<Kind<'a>>,
        key: Value<'a>,
        hbase_table: Ignored,
        column_family: Ignored,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        let Ignored = hbase_table;
        let Ignored = column_family;
        let row = kind.map_or(Ok(None), |kind| kind.0.lookup(key, arena))?;
        row.map_or_else(|| arena.map([]), Ok)
    }

    /// Tells whether `LOOKUP(kind, key)` would find a row. A table that was never loaded is empty.
    /// Metron's HBase table and column family may follow, and are ignored.
    #[example("ENRICHMENT_EXISTS('threat', '203.0.113.9', 'threatintel', 't')", "true")]
    #[effect(Reads)]
    fn ENRICHMENT_EXISTS<'a>(
        kind: Kind<'a>,
        key: Value<'a>,
        hbase_table: Ignored,
        column_family: Ignored,
        arena: &'a Arena,
    ) -> Result<bool> {
        let Ignored = hbase_table;
        let Ignored = column_family;
        kind.0.contains(key, arena)
    }
);

/// A table that must exist, unless it is declared optional. Its name is resolved at load.
struct Named<'a>(&'a Table);

impl<'a> Param<'a> for Named<'a> {
    type Plan = TableId;

    fn plan(site: &mut CallSite<'_>) -> Result<TableId, Diagnostic> {
        let (name, span) = site.next()?;
        let Some(Value::Text(name)) = name.as_constant() else {
            let problem = Code::InvalidArgument.error("the name of a table must be constant text");
            return Err(problem.at(&span).help("write it in quotes, such as 'assets'"));
        };
        Ok(add_table(site, name, span, false))
    }

    #[inline(always)]
    fn fetch(id: &'a TableId, frame: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(frame.resources.tables.get(*id).map(Self))
    }
}

/// Asks for the table in which the call's second argument is looked up.
fn add_table(site: &mut CallSite<'_>, name: &str, span: Span, is_optional: bool) -> TableId {
    let table = site.needs.tables.add_named(name, site.tables, span, is_optional);
    site.looks_up(1, Resource::Table(table));
    table
}

/// Metron's enrichment type: a table that may be absent, and whose name may be computed.
struct Kind<'a>(&'a Table);

enum KindPlan {
    Constant(TableId),
    Computed { name: Term, declared: Vec<(String, TableId)> },
}

impl<'a> Param<'a> for Kind<'a> {
    type Plan = KindPlan;

    fn plan(site: &mut CallSite<'_>) -> Result<KindPlan, Diagnostic> {
        let (name, span) = site.next()?;
        if let Some(Value::Text(name)) = name.as_constant() {
            return Ok(KindPlan::Constant(add_table(site, name, span, true)));
        }
        let needs = &mut site.needs.tables;
        needs.add_whole_store();
        let declared =
            site.tables.iter().map(|table| (table.name.clone(), needs.add(table.clone())));
        Ok(KindPlan::Computed { name, declared: declared.collect() })
    }

    #[inline(always)]
    fn fetch(plan: &'a KindPlan, frame: &'a Frame<'a>, function: &str) -> Result<Option<Self>> {
        let tables = &frame.resources.tables;
        let table = match plan {
            KindPlan::Constant(id) => tables.get(*id),
            KindPlan::Computed { name, declared } => <&str>::fetch(name, frame, function)?
                .and_then(|name| {
                    let declared = declared.iter().find(|(other, _)| other == name);
                    declared.map_or_else(|| tables.stored(name), |(_, id)| tables.get(*id))
                }),
        };
        Ok(table.map(Self))
    }
}

/// An argument that may be left out, and is never evaluated.
struct Ignored;

impl<'a> Param<'a> for Ignored {
    const ARITY: Arity = Arity::Optional;
    type Plan = ();

    fn plan(site: &mut CallSite<'_>) -> Result<(), Diagnostic> {
        site.has_more().then(|| site.next()).transpose().map(drop)
    }

    #[inline(always)]
    fn fetch((): &'a (), _: &'a Frame<'a>, _: &str) -> Result<Option<Self>> {
        Ok(Some(Self))
    }
}
