//! What was made of each Cluster's or ClusterClass's documents, kept for as long as those are unchanged.

use std::collections::HashMap;

use capx_planner::intent::grouping::Grouping;

use super::{Contents, Mark};

pub struct Groups<T> {
    grouping: Grouping,
    /// Of the documents that were grouped.
    marks: Vec<Mark>,
    /// One for each group.
    made: Vec<T>,
}

impl<T> Groups<T> {
    pub fn new(grouping: Grouping, contents: Contents<'_>, made: Vec<T>) -> Self {
        Self { grouping, marks: contents.marks, made }
    }

    /// The grouping of `contents`, and for each of its groups what need not be made again.
    pub fn carry_over(last: Option<Self>, contents: &Contents<'_>) -> (Grouping, Vec<Option<T>>) {
        match last {
            Some(Self { grouping, marks, made }) if !contents.is_reshaped => {
                let is_unchanged = |group: usize| grouping.inputs(group).all(|at| marks[at] == contents.marks[at]);
                let made = made.into_iter().enumerate().map(|(group, it)| is_unchanged(group).then_some(it)).collect();
                (grouping, made)
            }
            last => {
                let (grouping, mut known) = (Grouping::of(&contents.outlines), HashMap::new());
                known.extend(last.into_iter().flat_map(Self::by_signature));
                let find = |group: usize| known.remove(&signature(&grouping, group, &contents.marks));
                let made = (0..grouping.parts.groups.len()).map(find).collect();
                (grouping, made)
            }
        }
    }

    #[cfg(test)]
    pub fn made(&self) -> &[T] {
        &self.made
    }

    /// Without the groups that have slips: what a slip is taken for depends on the other clusters.
    fn by_signature(self) -> Vec<(Vec<Mark>, T)> {
        let sound = self.made.into_iter().enumerate().filter(|(group, _)| !self.grouping.has_slips(*group));
        sound.map(|(group, it)| (signature(&self.grouping, group, &self.marks), it)).collect()
    }
}

fn signature(grouping: &Grouping, group: usize, marks: &[Mark]) -> Vec<Mark> {
    grouping.inputs(group).map(|at| marks[at]).collect()
}
