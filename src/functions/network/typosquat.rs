//! Names that look like another, or that a slip of the finger makes of it.

use std::collections::BTreeSet;

use super::domain::{MAX_LABEL, to_ascii};
use crate::eval::Prepare;
use crate::value::{Arena, Error, OwnedValue, Result, Value, fail};

/// The rows of the QWERTY, QWERTZ and AZERTY keyboards. Each lies half a key right of the last.
const KEYBOARDS: [[&str; 4]; 3] = [
    ["1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"],
    ["1234567890", "qwertzuiop", "asdfghjkl", "yxcvbnm"],
    ["1234567890", "azertyuiop", "qsdfghjklm", "wxcvbn"],
];

const VOWELS: [char; 5] = ['a', 'e', 'i', 'o', 'u'];

/// The set of variants of one label.
pub(super) struct Typosquats {
    pub names: OwnedValue,
}

impl Prepare for Typosquats {
    fn prepare(arguments: &[Value<'_>]) -> Result<Self> {
        let label = arguments[0].scalar_text();
        let label = label.ok_or_else(|| Error::expected("text", arguments[0]))?;
        if label.chars().count() > MAX_LABEL {
            fail!("a label has at most {MAX_LABEL} characters");
        }
        let names =
            if label.is_empty() { BTreeSet::new() } else { variants(&label.to_lowercase()) };
        let arena = Arena::default();
        Ok(Self { names: OwnedValue::new(arena.set(names.iter().map(|name| Value::Text(name)))?) })
    }
}

/// What can pass for a character, with spaces between. Most are those of Apache Metron.
fn look_alikes(character: char) -> &'static str {
    match character {
        'a' => "à á â ã ä å ɑ а ạ ǎ ă ȧ ӓ",
        'b' => "d lb ib ʙ ь ɓ",
        'c' => "ϲ с ƈ ċ ć ç",
        'd' => "b cl dl di ԁ ժ ɗ đ",
        'e' => "é è ê ë ē ĕ ě ė е ẹ ę є ҽ",
        'f' => "ϝ ƒ ғ",
        'g' => "q ɢ ɡ ԍ ġ ğ ց ǵ ģ",
        'h' => "lh ih һ հ н",
        'i' => "1 l í ì ï ı ɩ ι і ǐ ĭ",
        'j' => "ј ʝ ϳ ɉ",
        'k' => "lk ik lc κ к",
        'l' => "1 i ɫ ł",
        'm' => "n nn rn rr ṃ ᴍ м ɱ",
        'n' => "m r ń ñ",
        'o' => "0 ο о օ ȯ ọ ỏ ơ ó ö ӧ",
        'p' => "ρ р ƿ þ",
        'q' => "g զ ԛ գ ʠ",
        'r' => "ʀ г ɼ ɽ",
        's' => "5 ѕ ʂ ś",
        't' => "τ т ţ",
        'u' => "μ υ ս ц ᴜ ǔ ŭ ü ú",
        'v' => "ѵ ν",
        'w' => "vv ѡ ա ԝ",
        'x' => "х ҳ ẋ",
        'y' => "ʏ γ у ү ý",
        'z' => "ʐ ż ź ᴢ",
        '0' => "o",
        '1' => "l i",
        _ => "",
    }
}

fn neighbours(key: char) -> impl Iterator<Item = char> {
    const AROUND: [(isize, isize); 6] = [(0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0)];
    KEYBOARDS.iter().flat_map(move |rows| {
        let place = rows.iter().enumerate().find_map(|(row, keys)| Some((row, keys.find(key)?)));
        AROUND.iter().filter_map(move |(down, right)| {
            let (row, column) = place?;
            rows.get(row.checked_add_signed(*down)?)?
                .chars()
                .nth(column.checked_add_signed(*right)?)
        })
    })
}

/// What one flipped bit makes of a character, where a name may hold that.
fn bit_flips(character: char) -> impl Iterator<Item = char> {
    let flips = (0..8).filter_map(move |bit| char::from_u32(character as u32 ^ 1 << bit));
    flips.filter(|flip| matches!(flip, 'a'..='z' | '0'..='9' | '-'))
}

fn variants(name: &str) -> BTreeSet<String> {
    let mut found: BTreeSet<String> = ('a'..='z').map(|added| format!("{name}{added}")).collect();
    for (at, this) in name.char_indices() {
        let before = &name[..at];
        let after = &name[at + this.len_utf8()..];
        let mut put = |middle: &[char]| {
            found.insert(format!("{before}{}{after}", String::from_iter(middle)));
        };
        put(&[]);
        put(&[this, this]);
        for key in neighbours(this) {
            put(&[key]);
            put(&[key, this]);
            put(&[this, key]);
        }
        let vowels = VOWELS.into_iter().filter(|_| VOWELS.contains(&this));
        vowels.chain(bit_flips(this)).for_each(|other| put(&[other]));
        if before.ends_with(char::is_alphanumeric) && this.is_alphanumeric() {
            put(&['-', this]);
            put(&['.', this]);
        }
        if let Some(next) = after.chars().next() {
            found.insert(format!("{before}{next}{this}{}", &after[next.len_utf8()..]));
        }
        for glyph in look_alikes(this).split_whitespace() {
            let once = format!("{before}{glyph}");
            let onwards = after.replace(this, glyph);
            let twice = after.replacen(this, glyph, 1);
            for variant in [after, &twice, &onwards].map(|rest| format!("{once}{rest}")) {
                found.extend(to_ascii(&variant).map(String::from));
                found.insert(variant);
            }
        }
    }
    found.remove(name);
    found.remove("");
    found
}
