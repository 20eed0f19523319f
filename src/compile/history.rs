//! A list that only grows, and whose copies share the items that they have in common.

use std::sync::Arc;

pub(crate) struct History<T>(Option<Arc<(T, Self)>>);

impl<T> History<T> {
    pub fn push(&mut self, item: T) {
        let earlier = std::mem::take(self);
        self.0 = Some(Arc::new((item, earlier)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.as_deref(), |(_, earlier)| earlier.0.as_deref())
            .map(|(item, _)| item)
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// In a loop, since recursion would overflow the stack on a long list.
impl<T> Drop for History<T> {
    fn drop(&mut self) {
        while let Some((_, mut earlier)) = self.0.take().and_then(Arc::into_inner) {
            self.0 = earlier.0.take();
        }
    }
}
