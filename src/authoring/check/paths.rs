//! Windows paths in which a backslash and a letter became a control character.

use crate::diagnostic::{Code, Diagnostic};
use crate::model::SensorModel;
use crate::model::walk;
use crate::syntax::ast::ExprKind;

const ESCAPES: [(char, &str); 5] = [
    ('\t', "`\\t` in this path is a tab"),
    ('\n', "`\\n` in this path is a line feed"),
    ('\r', "`\\r` in this path is a carriage return"),
    ('\u{8}', "`\\b` in this path is a backspace"),
    ('\u{c}', "`\\f` in this path is a form feed"),
];

const PROGRAMS: [&str; 9] = ["exe", "dll", "sys", "bat", "cmd", "ps1", "vbs", "scr", "msi"];

pub(super) fn mangled(model: &SensorModel) -> impl Iterator<Item = Diagnostic> {
    let parts = walk::outside_tests(model).chain(walk::in_tests(model)).flat_map(walk::parts);
    parts.filter_map(|part| {
        let ExprKind::Text(text) = &part.kind else { return None };
        let is_raw = part.span.text().starts_with('r');
        let warning = Code::EscapeInPath.warning(mistake(text).filter(|_| !is_raw)?).at(&part.span);
        Some(warning.help(r"write raw text, as in r'C:\temp', or double each backslash"))
    })
}

fn mistake(text: &str) -> Option<&'static str> {
    let (_, message) = ESCAPES.iter().find(|(control, _)| {
        text.split(*control).skip(1).any(|after| after.starts_with(char::is_alphanumeric))
    })?;
    let has_drive = text.split([' ', '"', '=']).any(|word| {
        matches!(word.as_bytes(), [drive, b':', b'\\' | ..b' ', ..] if drive.is_ascii_alphabetic())
    });
    let ends_in_program = text.rsplit_once('.').is_some_and(|(stem, extension)| {
        PROGRAMS.iter().any(|program| program.eq_ignore_ascii_case(extension))
            && stem.rsplit(' ').next().is_some_and(|last| last.contains(char::is_control))
    });
    let has_folder = text.split('\\').skip(1).any(|after| {
        // More than the one letter of a pattern's `\d`.
        after.chars().take_while(char::is_ascii_alphabetic).count() > 2
    });
    (has_drive || ends_in_program || has_folder).then_some(message)
}

#[cfg(test)]
mod tests {
    use super::mistake;

    #[test]
    fn paths_are_told_from_text_that_means_its_control_characters() {
        for path in ["C:\temp", "cmd /c d:\new", "\rundll32.exe", "\\Windows\tasks"] {
            assert!(mistake(path).is_some(), "{path:?}");
        }
        for text in ["\t", "one\ntwo", "\\d+\tport", "user:\tana", "C:\\Windows", "saw\nan a.exe"] {
            assert_eq!(mistake(text), None, "{text:?}");
        }
    }
}
