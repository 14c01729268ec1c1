//! Why a request failed, sorted by what to do about it.

use crate::Resource;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// What a decision rested on has changed: decide again.
    #[error("{0} has changed since it was read")]
    Conflict(String),
    #[error("{0}")]
    NotFound(String),
    /// The server will not take the object as it is.
    #[error("{0}")]
    Refused(String),
    #[error("{message}. Add this rule to the role: {rule}")]
    Forbidden { message: String, rule: String },
    #[error("the cluster does not serve {kind} in {api_version}; install its CRD")]
    NotServed { api_version: String, kind: String },
    /// The server or one of its webhooks did not answer: try again.
    #[error("cannot {doing}: {cause}")]
    Unavailable { doing: String, cause: String },
    #[error("stopping")]
    Stopping,
}

impl Error {
    /// `verbs` are those that capx needs for this kind of request.
    pub(crate) fn of(error: kube::Error, verbs: &[&str], resource: &Resource, name: &str) -> Self {
        let subject = if name.is_empty() { resource.plural.clone() } else { format!("{} {name}", resource.kind) };
        let doing = format!("{} {subject}", verbs.last().unwrap_or(&"read"));
        let kube::Error::Api(status) = error else { return Self::Unavailable { doing, cause: causes(&error) } };
        let message = status.message.clone();
        match status.code {
            409 => Self::Conflict(subject),
            404 => Self::NotFound(if message.is_empty() { format!("{subject} is not there") } else { message }),
            403 if message.contains(" cannot ") && message.contains("resource") => {
                let rule = format!(
                    "{{apiGroups: [\"{}\"], resources: [{}], verbs: [{}]}}",
                    resource.group,
                    resource.plural,
                    verbs.join(", ")
                );
                Self::Forbidden { message, rule }
            }
            400 | 403 | 413 | 422 => Self::Refused(message),
            // A field that the schema lacks comes back as an internal error.
            500 if message.contains("typed patch object") => Self::Refused(message),
            _ => Self::Unavailable { doing, cause: message },
        }
    }
}

/// An error with its sources: the client's own text is only "client error (Connect)".
pub(crate) fn causes(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error {
        return status.message.clone();
    }
    let mut text = error.to_string();
    for source in
        std::iter::successors(std::error::Error::source(error), |error| error.source()).map(ToString::to_string)
    {
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}
