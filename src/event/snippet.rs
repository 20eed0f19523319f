//! Bytes that are appended for event after event.

const HEAD_BYTES: usize = 32;

/// Copying a fixed number of bytes and cutting off the excess is quicker than a call to `memcpy`.
/// Gain: 2.5%.
#[derive(Clone, Debug)]
pub(crate) struct Snippet {
    head: [u8; HEAD_BYTES],
    whole: Box<[u8]>,
}

impl Snippet {
    pub fn new(bytes: &[u8]) -> Self {
        let head = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
        Self { head, whole: bytes.into() }
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        if self.whole.len() > HEAD_BYTES {
            std::hint::cold_path();
            return out.extend_from_slice(&self.whole);
        }
        let end = out.len() + self.whole.len();
        out.extend_from_slice(&self.head);
        out.truncate(end);
    }
}
