//! `FORMAT`, with the specifiers of Java's `Formatter`.

mod decimal;
mod template;
mod write;

use template::{Piece, Template};

use crate::eval::{Prepared, Rest, builtins};
use crate::value::{Arena, Result, fail};

builtins!(
    /// Fills `template` with the values. A specifier is
    /// `%[position$][flags][width][.precision]conversion`, as in Java.
    ///
    /// | Conversion | Writes |
    /// |---|---|
    /// | `s` | Any value, as `TO_STRING` does; the precision cuts it short |
    /// | `d`, `x`, `o` | A whole number in base 10, 16 or 8 |
    /// | `f`, `e`, `g` | A number in plain or scientific form, or whichever suits; halves round up |
    /// | `b` | `false` for null and false, else `true` |
    /// | `c` | The character with that code |
    /// | `tF`, `tT`, `tY`, `tm`, `td`, `tH`, ... | A part of a time in epoch milliseconds, in UTC |
    /// | `%`, `n` | A per cent sign, a line feed |
    ///
    /// An uppercase conversion writes uppercase, and null is written as `null`. The flags are `-`
    /// (align left), `0` (pad with zeros), `,` (group thousands), `+` and a space (mark positive
    /// numbers), `(` (bracket negative ones), `#` (show the base) and `<` (use the last value
    /// again). Java's `%a` and `%h` are refused.
    #[example("FORMAT('%,d bytes to %s', 20000000, 'a.test')", r#""20,000,000 bytes to a.test""#)]
    #[example("FORMAT('%.2f|%-5s|%04X', 0.125, 'tcp', 443)", r#""0.13|tcp  |01BB""#)]
    #[example("FORMAT('%1$tF %1$tT', 1709251199123)", r#""2024-02-29 23:59:59""#)]
    #[refused("FORMAT('%s and %s', 'one')", "needs 2 values")]
    #[refused("FORMAT('%999999999s', 'a')", "16 MiB")]
    #[effect(Pure)]
    fn FORMAT<'a>(
        template: Prepared<'a, Template>,
        values: Rest<'a>,
        arena: &'a Arena,
    ) -> Result<&'a str> {
        let needed = template.values_needed;
        let values = values.0;
        if values.len() < needed {
            let plural = if needed == 1 { "" } else { "s" };
            fail!("the template needs {needed} value{plural}, and got {}", values.len());
        }
        arena.write_text(|out| {
            template.pieces.iter().try_for_each(|piece| match piece {
                Piece::Text(text) => out.push(text),
                Piece::Plain(position) => out.value(values[*position]),
                Piece::Styled(position, style) => style.write(values[*position], out, arena),
            })
        })
    }
);
