//! Walking the outer arrays and objects of a document that need not fit in memory.

use serde::de::IgnoredAny;

use crate::tables::feed::Stop;
use crate::tables::feed::buffer::FeedBuffer;

pub(super) struct Cursor<'a>(pub FeedBuffer<'a>);

impl Cursor<'_> {
    /// The next character after any white space, which is consumed.
    pub fn peek(&mut self) -> Result<Option<char>, Stop> {
        loop {
            self.0.look_ahead()?;
            let text = self.0.text();
            match text.len() - text.trim_ascii_start().len() {
                0 => return Ok(text.chars().next()),
                // A CR stays until it is known whether an LF follows.
                spaces => self
                    .0
                    .consume(spaces - usize::from(spaces > 1 && text[..spaces].ends_with('\r'))),
            }
        }
    }

    /// Passes the line and the text of the next value to `read`, and consumes it.
    pub fn value<T>(
        &mut self,
        read: impl FnOnce(usize, &str) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.peek()?;
        let length = loop {
            let mut values =
                serde_json::Deserializer::from_str(self.0.text()).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => break values.byte_offset(),
                // A number that the buffer cuts in two is reported as invalid.
                Some(Err(error))
                    if !error.is_eof() && !self.0.text().ends_with(['-', '+', '.', 'e', 'E']) =>
                {
                    return Err(broken(self.0.line + error.line() - 1));
                }
                _ if !self.0.grow()? => return Err(cut_short()),
                _ => {}
            }
        };
        let outcome = read(self.0.line, &self.0.text()[..length])?;
        self.0.consume(length);
        Ok(outcome)
    }

    pub fn skip(&mut self) -> Result<(), Stop> {
        self.value(|_, _| Ok(()))
    }

    /// Calls `item` at each item of an array, which it must consume.
    pub fn items(&mut self, item: impl FnMut(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        self.sequence(['[', ']'], item)
    }

    /// Calls `member` with each name of an object, at its value, which it must consume.
    pub fn members(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.sequence(['{', '}'], |cursor| {
            let name: String =
                cursor.value(|line, json| serde_json::from_str(json).map_err(|_| broken(line)))?;
            cursor.expect(':')?;
            cursor.peek()?;
            member(cursor, &name)
        })
    }

    /// A comma may follow the last part.
    fn sequence(
        &mut self,
        [open, close]: [char; 2],
        mut part: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.expect(open)?;
        while self.peek()? != Some(close) {
            part(self)?;
            if self.peek()? != Some(close) {
                self.expect(',')?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, mark: char) -> Result<(), Stop> {
        if self.peek()?.ok_or_else(cut_short)? != mark {
            return Err(broken(self.0.line));
        }
        self.0.consume(1);
        Ok(())
    }
}

fn broken(line: usize) -> Stop {
    Stop::Invalid(format!("line {line} is not valid JSON"))
}

fn cut_short() -> Stop {
    Stop::Invalid("its JSON is cut short; did its download fail?".to_owned())
}
