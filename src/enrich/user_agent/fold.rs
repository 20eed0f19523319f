//! The alphabet in which the patterns' literals are searched for. The build script shares it.

/// One ASCII byte for a character, the same for all that match each other when case is ignored.
#[inline]
pub(super) fn fold(character: char) -> u8 {
    match character {
        '\0'..='\x7f' => character.to_ascii_lowercase() as u8,
        '\u{17f}' => b's',  // The long s.
        '\u{212a}' => b'k', // The kelvin sign.
        _ => 0,
    }
}
