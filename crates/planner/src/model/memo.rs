//! Parsed forms of texts that a whole fleet shares, such as a class's templates and a schema's patterns.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use regex::Regex;

/// A sidecar sees new texts for as long as it runs, so the memo starts afresh at this size.
const MOST_ENTRIES: usize = 2048;

pub struct Memo<T>(RwLock<BTreeMap<String, Arc<T>>>);

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn get(&self, text: &str, parse: impl FnOnce(&str) -> T) -> Arc<T> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return known.clone();
        }
        let parsed = Arc::new(parse(text));
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= MOST_ENTRIES {
            entries.clear();
        }
        entries.insert(text.to_owned(), parsed.clone());
        parsed
    }
}

/// What is worked out from one view of a management cluster, while that view stays the same.
#[derive(Default)]
pub struct Derived(RwLock<BTreeMap<(TypeId, String), Box<dyn Any + Send + Sync>>>);

/// Without a memo, it is worked out each time. One type and one name stand for one question.
pub fn derived<T: Clone + Send + Sync + 'static>(
    memo: Option<&Derived>,
    name: &[&str],
    work_out: impl FnOnce() -> T,
) -> T {
    let Some(Derived(memo)) = memo else { return work_out() };
    let key = (TypeId::of::<T>(), name.join("/"));
    let known =
        memo.read().unwrap_or_else(PoisonError::into_inner).get(&key).and_then(|it| it.downcast_ref::<T>().cloned());
    known.unwrap_or_else(|| {
        let answer = work_out();
        memo.write().unwrap_or_else(PoisonError::into_inner).insert(key, Box::new(answer.clone()));
        answer
    })
}

/// `None` for a pattern that does not compile.
pub fn regex(pattern: &str) -> Arc<Option<Regex>> {
    static PATTERNS: Memo<Option<Regex>> = Memo::new();
    PATTERNS.get(pattern, |pattern| Regex::new(pattern).ok())
}
