//! Recognising the archives and documents that are not read, so that the message can name them.

/// A file that holds text only in a form that Sidereal does not unpack.
#[derive(Clone, Copy)]
pub(crate) struct Container {
    /// Such as `a ZIP archive`.
    pub kind: &'static str,
    pub is_spreadsheet: bool,
}

/// The bytes that a kind of file has at an offset.
const SIGNATURES: [(usize, &[u8], Container); 7] = [
    (0, b"PK\x03\x04", archive("a ZIP archive")),
    (0, b"\xd0\xcf\x11\xe0", spreadsheet("an Excel workbook or another Office file")),
    (0, b"7z\xbc\xaf", archive("a 7-Zip archive")),
    (0, b"Rar!\x1a", archive("a RAR archive")),
    (0, b"\xfd7zXZ", archive("an xz archive")),
    (4, b"1AY&SY", archive("a bzip2 archive")),
    (256, b"\0ustar", archive("a tar archive")),
];

/// The names that a workbook's first members have in its ZIP archive.
const WORKBOOK_PARTS: [&[u8]; 2] = [b"xl/", b"opendocument.spreadsheet"];

const fn archive(kind: &'static str) -> Container {
    Container { kind, is_spreadsheet: false }
}

const fn spreadsheet(kind: &'static str) -> Container {
    Container { kind, is_spreadsheet: true }
}

impl Container {
    /// The one that starts with `head`, if it is any.
    pub fn of(head: &[u8]) -> Option<Self> {
        let has = |offset: usize, magic| head.get(offset..).is_some_and(|it| it.starts_with(magic));
        let (.., container) =
            SIGNATURES.into_iter().find(|(offset, magic, _)| has(*offset, *magic))?;
        let is_workbook = head.starts_with(b"PK")
            && WORKBOOK_PARTS.iter().any(|part| memchr::memmem::find(head, part).is_some());
        Some(if is_workbook { spreadsheet("a workbook") } else { container })
    }
}
