//! CSV, TSV and Zeek's intel files.

mod layout;
mod split;

pub(super) use layout::Layout;
use split::Split;

use super::buffer::FeedBuffer;
use super::columns::{KeyColumn, choose_key};
use super::indicator::is_indicator;
use super::{Sink, Stop};
use crate::value::Value;

pub(super) fn read(
    mut buffer: FeedBuffer<'_>,
    layout: &Layout,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let Layout { dialect, columns, start, rows } = layout;
    if *rows == 0 {
        return Ok(());
    }
    let KeyColumn { column: key, extent } = choose_key(columns, *rows, sink)?;
    buffer.consume(*start);
    while buffer.next_line()?.is_some() {
        let (split, length) = dialect.split(buffer.text());
        match split {
            Split::Comment => {}
            Split::Unclosed => sink.skip(buffer.line, "a quote is not closed"),
            Split::Cells(cells) => {
                let cell = |column: usize| cells.get(column).map_or("", |cell| &**cell);
                let key_cell = cell(key);
                // Empty cells at the end are often left off, or added.
                let fits = match cells.get(columns.len()..) {
                    Some(extra) => extra.iter().all(|cell| cell.is_empty()),
                    None => is_indicator(key_cell),
                };
                if !fits {
                    let found = cells.len();
                    let wanted = columns.len();
                    sink.skip(buffer.line, format_args!("expected {wanted} cells, found {found}"));
                } else if key_cell != columns[key].name || !layout.is_header(&cells) {
                    let filled = columns.iter().zip(&cells).filter(|(_, cell)| !cell.is_empty());
                    let mut fields = Vec::with_capacity(cells.len());
                    fields.extend(filled.map(|(column, cell)| (&*column.name, Value::Text(cell))));
                    let key = extent
                        .map_or(key_cell.into(), |(extent, at)| extent.join(key_cell, cell(at)));
                    sink.row(buffer.line, &[key], &fields)?;
                }
            }
        }
        buffer.consume(length);
    }
    Ok(())
}
