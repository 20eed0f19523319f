//! An editor's questions about any text, at places all over it.

#![no_main]

use std::collections::BTreeSet;

use sidereal::authoring::Workspace;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The folders above a file are searched for the sensors that import it.
    let file = sidereal_fuzz::write("a/b/c/open.stellar", b"");
    let mut workspace = Workspace::new(sidereal_fuzz::config());
    workspace.edit(&file, text);
    let Some(document) = workspace.document(&file) else { return };
    let text = document.text();
    assert!(document.tokens().into_iter().all(|(.., range)| text.get(range).is_some()));
    assert!(document.outline().into_iter().all(|section| text.get(section.range).is_some()));
    document.runnables();
    for eighths in 1..=8 {
        let offset = text.floor_char_boundary(text.len() * eighths / 8);
        assert!(text.is_char_boundary(document.completions(offset, &BTreeSet::new()).start));
        document.hover(offset);
        document.signature(offset);
        document.references(offset, true);
        _ = document.rename(offset, "renamed");
    }
});
