//! The sets of characters that Java's patterns have names for.

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

use super::tree::{Case, complement, set, set_of};

/// `\d`, `\w`, `\s`, `\h`, `\v`, and their complements in capitals.
pub(super) fn shorthand(letter: char, unicode: bool) -> Option<ClassUnicode> {
    let members = match (letter.to_ascii_lowercase(), unicode) {
        ('d', false) => set([('0', '9')]),
        ('w', false) => set([('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]),
        ('s', false) => set([('\t', '\r'), (' ', ' ')]),
        (letter @ ('d' | 'w' | 's'), true) => look_up(&format!(r"\{letter}"))?,
        ('h', _) => look_up(r"[\t\p{Zs}\x{180e}]")?,
        ('v', _) => set([('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')]),
        _ => return None,
    };
    Some(if letter.is_ascii_uppercase() { complement(members) } else { members })
}

/// `\p{name}`. With `unicode`, the POSIX names reach beyond ASCII.
pub(super) fn property(name: &str, unicode: bool, case: Case) -> Option<ClassUnicode> {
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-=".contains(&byte)) {
        return None;
    }
    if let Some(name) = ["In", "blk=", "block="].iter().find_map(|mark| name.strip_prefix(mark)) {
        return block(name);
    }
    let (name, unicode) = name.strip_prefix("Is").map_or((name, unicode), |name| (name, true));
    let name = name.trim_start_matches("gc=").trim_start_matches("general_category=");
    let ignores_case = case != Case::Exact;
    let members = match (&*name.to_ascii_lowercase(), unicode) {
        ("lower" | "upper", false) if ignores_case => "[:alpha:]",
        (
            posix @ ("lower" | "upper" | "alpha" | "digit" | "alnum" | "punct" | "graph" | "print"
            | "blank" | "cntrl" | "xdigit" | "space"),
            false,
        ) => &format!("[:{posix}:]"),
        ("lu" | "ll" | "lt", _) if ignores_case => r"\p{LC}",
        ("lower" | "upper" | "lowercase" | "uppercase" | "javalowercase" | "javauppercase", _)
            if ignores_case =>
        {
            r"\p{Cased}"
        }
        ("javalowercase", _) => r"\p{Lowercase}",
        ("javauppercase", _) => r"\p{Uppercase}",
        ("javaalphabetic", _) => r"\p{Alphabetic}",
        ("javaletter", _) => r"\p{L}",
        ("javadigit", _) => r"\p{Nd}",
        ("javaletterordigit" | "ld", _) => r"\p{L}\p{Nd}",
        ("javaspacechar", _) => r"\p{Z}",
        ("javawhitespace", _) => r"\t-\r\x1c-\x1f\p{Z}--[\xa0\x{2007}\x{202f}]",
        ("javaisocontrol", _) => r"\p{Cc}",
        ("alnum", _) => r"\p{Alphabetic}\p{Nd}",
        ("blank", _) => r"\t\p{Zs}",
        ("graph", _) => r"^\s\p{Cc}\p{Cn}",
        ("print", _) => r"^\p{Zl}\p{Zp}\p{Cc}\p{Cn}",
        ("xdigit" | "hexdigit" | "hex_digit", _) => r"\p{Nd}\p{Hex_Digit}",
        ("titlecase", _) => r"\p{Lt}",
        ("word", _) => r"\w",
        ("l1", _) => r"\x00-\xff",
        ("all", _) => r"\p{Any}",
        _ => &format!(r"\p{{{name}}}"),
    };
    look_up(&format!("[{members}]"))
}

/// Reads a set from the Unicode tables of `regex-syntax`, which only its parser can reach.
fn look_up(class: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(members)) => Some(members),
        HirKind::Literal(only) => Some(set_of(&[str::from_utf8(&only.0).ok()?.chars().next()?])),
        _ => None,
    }
}

/// The tables have scripts but no blocks, so only the common blocks are known.
fn block(name: &str) -> Option<ClassUnicode> {
    let (first, last) = match &*name.replace([' ', '_', '-'], "").to_ascii_lowercase() {
        "basiclatin" => (0x0000, 0x007f),
        "latin1supplement" => (0x0080, 0x00ff),
        "latinextendeda" => (0x0100, 0x017f),
        "latinextendedb" => (0x0180, 0x024f),
        "ipaextensions" => (0x0250, 0x02af),
        "combiningdiacriticalmarks" => (0x0300, 0x036f),
        "greek" | "greekandcoptic" => (0x0370, 0x03ff),
        "cyrillic" => (0x0400, 0x04ff),
        "cyrillicsupplement" | "cyrillicsupplementary" => (0x0500, 0x052f),
        "armenian" => (0x0530, 0x058f),
        "hebrew" => (0x0590, 0x05ff),
        "arabic" => (0x0600, 0x06ff),
        "devanagari" => (0x0900, 0x097f),
        "bengali" => (0x0980, 0x09ff),
        "tamil" => (0x0b80, 0x0bff),
        "thai" => (0x0e00, 0x0e7f),
        "georgian" => (0x10a0, 0x10ff),
        "hanguljamo" => (0x1100, 0x11ff),
        "cherokee" => (0x13a0, 0x13ff),
        "latinextendedadditional" => (0x1e00, 0x1eff),
        "greekextended" => (0x1f00, 0x1fff),
        "generalpunctuation" => (0x2000, 0x206f),
        "currencysymbols" => (0x20a0, 0x20cf),
        "letterlikesymbols" => (0x2100, 0x214f),
        "arrows" => (0x2190, 0x21ff),
        "mathematicaloperators" => (0x2200, 0x22ff),
        "boxdrawing" => (0x2500, 0x257f),
        "miscellaneoussymbols" => (0x2600, 0x26ff),
        "dingbats" => (0x2700, 0x27bf),
        "cjksymbolsandpunctuation" => (0x3000, 0x303f),
        "hiragana" => (0x3040, 0x309f),
        "katakana" => (0x30a0, 0x30ff),
        "cjkunifiedideographs" => (0x4e00, 0x9fff),
        "hangulsyllables" => (0xac00, 0xd7af),
        "privateusearea" => (0xe000, 0xf8ff),
        "halfwidthandfullwidthforms" => (0xff00, 0xffef),
        "specials" => (0xfff0, 0xffff),
        "mathematicalalphanumericsymbols" => (0x1d400, 0x1d7ff),
        "miscellaneoussymbolsandpictographs" => (0x1f300, 0x1f5ff),
        "emoticons" => (0x1f600, 0x1f64f),
        "tags" => (0xe0000, 0xe007f),
        _ => return None,
    };
    Some(set([(char::from_u32(first)?, char::from_u32(last)?)]))
}

/// The characters from `first` to `last`, and those that differ from one only in case.
pub(super) fn range(first: char, last: char, case: Case) -> ClassUnicode {
    let mut members = set([(first, last)]);
    match case {
        Case::Exact => {}
        Case::IgnoreAscii => {
            let letters = (first..=last.min('z')).filter(char::is_ascii_alphabetic);
            let others = letters.map(|letter| char::from(letter as u8 ^ 0x20));
            members.union(&set(others.map(|other| (other, other))));
        }
        Case::IgnoreUnicode => members.case_fold_simple(),
    }
    members
}
