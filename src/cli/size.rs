//! An amount of memory, as people type it.

/// Reads a number of bytes, or of `K`, `M`, `G` or `T` with or without `B` or `iB`. All are powers
/// of 1,024, as is usual for memory.
pub fn parse(text: &str) -> Result<usize, &'static str> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.trim() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    let bytes = number.trim().parse().ok().zip(shift);
    match bytes.map(|(number, shift): (f64, u32)| (number * (1_u64 << shift) as f64) as usize) {
        None => Err("write a size such as 512MiB or 2GiB"),
        Some(..4096) => Err("it is too small to hold any state; write a size such as 512MiB"),
        Some(bytes) => Ok(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn sizes_are_read_in_every_usual_spelling() {
        for text in ["1.5G", "1536MiB", "1536 mb", "1610612736"] {
            assert_eq!(parse(text), Ok(1536 << 20), "{text}");
        }
        for text in ["", "512", "-1G", "lots", "1 parsec"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
