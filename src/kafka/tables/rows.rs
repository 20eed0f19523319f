//! A load's rows on their way: one zstd frame with a checksum, which holds a line for each row. A
//! line is a JSON array of the key, or a list of keys, and the fields, or null for an exception.
//! The marker's version covers this format too.

use std::borrow::Cow;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use crate::tables::{Entry, Fields, Load};
use crate::value::{Arena, Value, write_string};

/// Rows gather in a file, so that the transaction is short and holds only a load that is complete.
pub(super) struct Spool {
    out: zstd::Encoder<'static, File>,
    line: Vec<u8>,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        let mut out = zstd::Encoder::new(tempfile::tempfile()?, 1)?;
        out.include_checksum(true)?;
        Ok(Self { out, line: Vec::new() })
    }

    pub fn push(&mut self, Entry { keys, row }: Entry<'_>) -> io::Result<()> {
        let line = &mut self.line;
        line.clear();
        line.push(b'[');
        match keys {
            [key] => write_string(line, key),
            _ => serde_json::to_writer(&mut *line, keys)?,
        }
        let Some(fields) = row else {
            line.extend_from_slice(b",null]\n");
            return self.out.write_all(line);
        };
        line.extend_from_slice(b",{");
        for (position, (name, value)) in fields.iter().enumerate() {
            line.extend((position > 0).then_some(b','));
            write_string(line, name);
            line.push(b':');
            value.write_json(line).map_err(io::Error::other)?;
        }
        line.extend_from_slice(b"}]\n");
        self.out.write_all(line)
    }

    pub fn finish(self) -> io::Result<File> {
        let mut file = self.out.finish()?;
        file.rewind().map(|()| file)
    }
}

pub(super) fn unspool(frame: impl Read, load: &mut Load<'_>) -> Result<(), Box<dyn Error>> {
    let mut lines = BufReader::new(zstd::Decoder::new(frame)?);
    let mut line = String::new();
    let mut arena = Arena::default();
    while lines.read_line(&mut line)? > 0 {
        let row = match Value::from_json(&line, &arena)? {
            Value::List(row) => row.at(0).zip(row.at(1)),
            _ => None,
        };
        let (keys, row) = row.and_then(entry).ok_or("a row is damaged")?;
        load.push_entry(Entry { keys: &keys, row })?;
        line.clear();
        arena.reset();
    }
    Ok(())
}

fn entry<'a>(
    (keys, row): (Value<'a>, Value<'a>),
) -> Option<(Vec<Cow<'a, str>>, Option<&'a Fields<'a>>)> {
    let text = |key: &Value<'a>| if let Value::Text(key) = *key { Some(key.into()) } else { None };
    let keys = keys.items().unwrap_or(std::slice::from_ref(&keys)).iter().map(text);
    let row = match row {
        Value::Map(fields) => Some(&fields[..]),
        Value::Null => None,
        _ => return None,
    };
    Some((keys.collect::<Option<_>>()?, row))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::tables::Store;

    #[test]
    fn the_first_version_keeps_its_lines() {
        const LINE: &str = r#"["a\"\n",{"n":1,"x":2.0,"t":"3"}]"#;
        let mut spool = Spool::new().unwrap();
        let row = [("n", 1.into()), ("x", 2.0.into()), ("t", "3".into())];
        spool.push(Entry { keys: &["a\"\n".into()], row: Some(&row) }).unwrap();
        let mut frame = spool.finish().unwrap();
        assert_eq!(zstd::decode_all(&frame).unwrap(), format!("{LINE}\n").as_bytes());

        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        let mut load = store.begin("table", "feed").unwrap();
        frame.rewind().unwrap();
        unspool(frame, &mut load).unwrap();
        assert_eq!(load.commit(Timestamp::now(), None).unwrap(), 1);
    }
}
