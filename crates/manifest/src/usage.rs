//! What has been read so far, counted against the limits that a file's documents and a source's files share.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use thiserror::Error;

use crate::limits;

/// What aliases stand for counts each time that they stand for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub(crate) objects: usize,
    pub(crate) values: usize,
    pub(crate) text_bytes: usize,
    /// Beyond [`limits::ALIAS_FACTOR`].
    pub(crate) alias_bytes: usize,
}

/// The limit that files pass together.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Excess {
    #[error("more than {} objects", limits::FILE_OBJECTS)]
    Objects,
    #[error("more than {} values", limits::FILE_VALUES)]
    Values,
    #[error("more than {} MiB of text", limits::TEXT_BYTES >> 20)]
    Text,
    #[error("aliases that expand by more than {} MiB", limits::ALIAS_BYTES >> 20)]
    Aliases,
}

impl Usage {
    /// Adds `other`, even where that passes a limit.
    pub fn add(&mut self, other: Self) -> Result<(), Excess> {
        self.objects += other.objects;
        self.values += other.values;
        self.text_bytes += other.text_bytes;
        self.alias_bytes += other.alias_bytes;
        match self {
            _ if self.alias_bytes > limits::ALIAS_BYTES => Err(Excess::Aliases),
            _ if self.values > limits::FILE_VALUES => Err(Excess::Values),
            _ if self.objects > limits::FILE_OBJECTS => Err(Excess::Objects),
            _ if self.text_bytes > limits::TEXT_BYTES => Err(Excess::Text),
            _ => Ok(()),
        }
    }

    /// Reads the inputs on every core, and starts no more once one has failed or they have passed a limit.
    ///
    /// The result is that of reading them one by one, so that a broken source is reported the same way each time.
    pub fn read_all<I: Sync, T: Send, E: Send>(
        &mut self,
        inputs: &[I],
        read: impl Fn(&I) -> Result<(T, Self), E> + Sync,
        refuse: impl Fn(&I, Excess) -> E,
    ) -> Result<Vec<T>, E> {
        let running = Mutex::new(Some(*self));
        let running = || running.lock().unwrap_or_else(PoisonError::into_inner);
        // The bridge takes the inputs in order, so those that were started are always the first ones.
        let started = inputs.iter().enumerate().take_while(|_| running().is_some()).par_bridge();
        let mut results: Vec<_> = started
            .map(|(index, input)| (index, read(input)))
            .inspect(|(_, result)| {
                let mut running = running();
                *running = running.and_then(|mut sum| sum.add(result.as_ref().ok()?.1).ok().map(|()| sum));
            })
            .collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        let add = |(index, result): (usize, Result<(T, Self), E>)| {
            let (value, usage) = result?;
            self.add(usage).map(|()| value).map_err(|excess| refuse(&inputs[index], excess))
        };
        results.into_iter().map(add).collect()
    }
}
