//! Consent is for one question: `resume` answers what was asked when it was given, once.

use capx_manifest::digest;
use serde_json::{Value, json};

use crate::change::{Change, Question, QuestionKind};
use crate::intent::Intent;
use crate::model::edit::PeerEdit;
use crate::model::keys;
use crate::observe::ClusterState;

#[derive(Clone, Copy)]
pub struct Consent<'a> {
    pub intent: &'a Intent<'a>,
    pub state: &'a ClusterState<'a>,
}

impl Consent<'_> {
    pub fn command(self) -> String {
        format!("`kubectl capx resume {} -n {}`", self.intent.rollout.name, self.intent.namespace())
    }

    /// Whether capx has yet to manage the live Cluster or ClusterClass.
    fn is_unseen(self) -> bool {
        self.state.subject.as_ref().is_some_and(|live| !self.intent.manages(live))
    }

    /// Names a question in this content, so that an answer covers no later commit.
    fn token(self, question: &Question) -> String {
        let content = self.intent.rollout.token();
        match question.kind {
            QuestionKind::Recreation => self.once(json!([content, question.object])),
            // Adoption can take several passes, each with fewer objects left to ask about.
            _ if self.is_unseen() => content,
            _ => short(&json!([content, question.uid])),
        }
    }

    fn token_of_given_up(self, edits: &[PeerEdit]) -> String {
        self.once(json!([self.intent.rollout.token(), edits]))
    }

    /// For a question that can come again word for word. Acting on the answer changes [`keys::ANSWERED`].
    fn once(self, question: Value) -> String {
        short(&json!([question, self.state.subject.as_ref().and_then(|live| live.annotation(keys::ANSWERED))]))
    }

    /// Whether `resume` was given for this very token.
    pub fn names(self, token: &str) -> bool {
        let on_subject = self.state.subject.as_ref().and_then(|live| live.annotation(keys::RESUMED));
        let answers = on_subject.into_iter().chain(self.intent.rollout.resumed.as_deref());
        answers.flat_map(|list| list.split(',')).any(|answer| answer == token)
    }

    fn is_given(self, token: &str) -> bool {
        self.state.settings.resume || self.names(token) || (self.is_unseen() && self.names(keys::RESUMED_ANY))
    }
}

/// What a plan asks a person, and what has been answered.
pub struct Questions {
    /// With their tokens.
    open: Vec<(Question, String)>,
    /// The token of an answer that lets a lost part of the Cluster be made anew.
    pub recreation: Option<String>,
    /// The token for the edits that earlier waves gave up, and whether it has been given.
    given_up: Option<(String, bool)>,
}

impl Questions {
    pub fn of(changes: &[Change], given_up: &[PeerEdit], consent: Consent<'_>) -> Self {
        let asked = changes.iter().flat_map(|change| &change.questions).map(|it| (it.clone(), consent.token(it)));
        let (answered, open): (Vec<_>, Vec<_>) = asked.partition(|(_, token)| consent.is_given(token));
        let given_up = (!given_up.is_empty()).then(|| consent.token_of_given_up(given_up));
        Self {
            open,
            recreation: answered
                .into_iter()
                .find(|(it, _)| it.kind == QuestionKind::Recreation)
                .map(|(_, token)| token),
            given_up: given_up.map(|token| (token.clone(), consent.is_given(&token))),
        }
    }

    /// Whether a person has let the cluster have what earlier waves gave up.
    pub fn overrules(&self) -> bool {
        self.given_up.as_ref().is_some_and(|(_, is_given)| *is_given)
    }

    /// The answer that can be acted on only once.
    pub fn spent(&self) -> Option<&String> {
        self.recreation.as_ref().or(self.given_up.as_ref().filter(|(_, is_given)| *is_given).map(|(token, _)| token))
    }

    /// Whether an open question holds this change, and no other.
    pub fn holds(&self, change: &Change) -> bool {
        let is_open = |asked: &Question| self.open.iter().any(|(open, _)| open.object == asked.object);
        change.questions.iter().any(|it| it.kind == QuestionKind::UnmanagedClusters && is_open(it))
    }

    /// The first open question that holds the whole cluster.
    pub fn halting(&self) -> Option<&Question> {
        self.open.iter().map(|(question, _)| question).find(|it| it.kind != QuestionKind::UnmanagedClusters)
    }

    pub fn open_tokens(&self) -> impl Iterator<Item = &str> {
        let given_up = self.given_up.iter().filter(|(_, is_given)| !is_given).map(|(token, _)| token);
        self.open.iter().map(|(_, token)| token).chain(given_up).map(String::as_str)
    }
}

fn short(value: &Value) -> String {
    digest(value)[..16].to_owned()
}
