//! What the documents of one file have used of the limits that they share.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Problem, limits};

#[derive(Default)]
pub(super) struct Budget {
    values: AtomicUsize,
    alias_bytes: AtomicUsize,
}

impl Budget {
    pub fn add_values(&self, count: usize) -> Result<(), Problem> {
        let total = self.values.fetch_add(count, Ordering::Relaxed) + count;
        if total > limits::FILE_VALUES || count > limits::DOCUMENT_VALUES {
            Err(Problem::TooManyValues)
        } else {
            Ok(())
        }
    }

    pub fn add_alias_bytes(&self, bytes: usize) -> Result<(), Problem> {
        let total = self.alias_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if total > limits::ALIAS_BYTES { Err(Problem::AliasExpansion) } else { Ok(()) }
    }
}
