//! Which commits changed one cluster, much as `git log -- FILE` finds those of a file.

use std::collections::{BTreeSet, HashMap, HashSet};

use capx_controller::history::{Commit, MOST_COMMITS};

/// A cluster at one commit.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The commit cannot be read.
    Broken,
    Absent,
    Is(String),
}

/// Commits with the ids of their parents, the newest first.
pub struct Graph {
    commits: Vec<(Commit, Vec<String>)>,
    places: HashMap<String, usize>,
}

impl Graph {
    pub fn new(commits: Vec<(Commit, Vec<String>)>) -> Self {
        Self { places: commits.iter().enumerate().map(|(place, it)| (it.0.id.clone(), place)).collect(), commits }
    }

    /// The commits up to `head` that led from `before`, the newest first. `None` where the history does not lead
    /// there within the limit, as after a force-push.
    pub fn blame(&self, head: &str, before: &Content, mut at: impl FnMut(&Commit) -> Content) -> Option<Vec<Commit>> {
        let head = *self.places.get(head)?;
        let mut at = |place: usize| at(&self.commits[place].0);
        let line = Vec::from_iter(self.first_parents(head).take(MOST_COMMITS + 1));
        let mut passed = match line.iter().find(|place| at(**place) == *before) {
            Some(base) => self.ancestry(*base),
            None if *before == Content::Absent && self.commits[*line.last()?].1.is_empty() => HashSet::new(),
            None => return None,
        };
        let (mut found, mut ahead, most) = (BTreeSet::new(), vec![(head, at(head))], passed.len() + MOST_COMMITS);
        while let Some((place, own)) = ahead.pop() {
            if !passed.insert(place) {
                continue;
            }
            let parents = self.commits[place].1.iter().map(|id| self.places.get(id).copied());
            let parents: Vec<usize> = parents.collect::<Option<_>>().filter(|_| passed.len() <= most)?;
            // A commit that cannot be read is blamed along with its fix, for what the two changed together.
            let mut readable = |parent: usize| {
                let mut earlier = self.first_parents(parent).take(MOST_COMMITS).map(&mut at);
                earlier.find(|it| *it != Content::Broken).unwrap_or(Content::Absent)
            };
            let same = parents.iter().copied().find(|parent| readable(*parent) == own);
            if same.is_none() && (own != Content::Absent || !parents.is_empty()) {
                found.insert(place);
            }
            for parent in same.map_or(parents, |same| vec![same]) {
                ahead.push((parent, Some(at(parent)).filter(|it| *it != Content::Broken).unwrap_or(own.clone())));
            }
        }
        // A merge that only joins two edits is no edit.
        let (merges, edits): (Vec<Commit>, Vec<Commit>) =
            found.into_iter().map(|place| self.commits[place].0.clone()).partition(|commit| commit.merge);
        Some(if edits.is_empty() { merges } else { edits })
    }

    fn parents(&self, place: usize) -> impl Iterator<Item = usize> {
        self.commits[place].1.iter().filter_map(|id| self.places.get(id).copied())
    }

    fn first_parents(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |place| self.places.get(self.commits[*place].1.first()?).copied())
    }

    fn ancestry(&self, start: usize) -> HashSet<usize> {
        let (mut found, mut ahead) = (HashSet::new(), vec![start]);
        while let Some(place) = ahead.pop() {
            if found.insert(place) {
                ahead.extend(self.parents(place));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a commit's one-letter id, the cluster's content there, and its parents; the oldest is first.
    /// `-` is no cluster, and `!` a commit that cannot be read.
    fn blame(history: &str, before: char) -> Option<String> {
        let content = |it: char| match it {
            '!' => Content::Broken,
            '-' => Content::Absent,
            _ => Content::Is(it.into()),
        };
        let commit = |word: &str| {
            (Commit::new(&word[..1], &word[1..2], "", word.len() > 3), word[2..].chars().map(String::from).collect())
        };
        let graph = Graph::new(history.rsplit(' ').map(commit).collect());
        let at = |commit: &Commit| content(commit.subject.chars().next().unwrap());
        let found = graph.blame(&graph.commits[0].0.id, &content(before), at)?;
        Some(found.into_iter().map(|commit| commit.id).collect())
    }

    #[test]
    fn only_the_commits_that_changed_a_cluster_are_named() {
        for (story, history, before, expected) in [
            ("the first of two", "a0 b1a c1b", '0', Some("b")),
            ("both of two", "a0 b1a c2b", '0', Some("cb")),
            ("not what it already has", "a0 b1a c1b d2c", '1', Some("d")),
            ("a new cluster", "a- b1a c1b", '-', Some("b")),
            ("the root", "a1 b1a", '-', Some("a")),
            ("inside a merged branch", "a0 b1a c1b d0a e1dc", '0', Some("b")),
            ("a branch from before the last change", "a0 b1a c2a d3bc", '1', Some("c")),
            ("an edit that the merge threw away", "a0 b9a c1a d1cb", '0', Some("c")),
            ("an edit in the merge itself", "a0 b0a c0a d1bc", '0', Some("d")),
            ("a broken commit and its fix", "a0 b!a c1b", '0', Some("cb")),
            ("a broken commit elsewhere", "a0 b1a c!b d1c", '0', Some("b")),
            ("a force-push", "a0 b1a", '7', None),
        ] {
            assert_eq!(blame(history, before).as_deref(), expected, "{story}");
        }
    }
}
