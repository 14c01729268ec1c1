//! What differs between the Git hosts that take a commit status.

use capx_controller::delivery::{Fate, Verdict};
use capx_planner::model::value::diff::shorten;
use clap::ValueEnum;
use serde_json::json;
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::post::Post;

/// GitHub takes 140 characters, which is the fewest.
const LONGEST_DESCRIPTION: usize = 139;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Forge {
    Github,
    Gitlab,
    Gitea,
    Forgejo,
}

impl Forge {
    /// Where the statuses of a repository's commits go. One that is cloned over SSH is taken to have HTTPS too.
    pub fn statuses_url(self, repository: &str) -> Option<String> {
        let scp = repository.split_once(':').filter(|_| !repository.contains("://"));
        let url = Url::parse(&scp.map_or(repository.to_owned(), |(host, path)| format!("ssh://{host}/{path}"))).ok()?;
        let origin = match url.scheme() {
            "http" | "https" => url.origin().ascii_serialization(),
            "ssh" => format!("https://{}", url.host_str()?),
            _ => return None,
        };
        let path = url.path().trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let (owners, name) = path.rsplit_once('/')?;
        let (prefix, owner) = owners.split_at(owners.rfind('/').map_or(0, |slash| slash + 1));
        Some(match self {
            Self::Github if origin == "https://github.com" => format!("https://api.github.com/repos/{path}/statuses"),
            Self::Github => format!("{origin}/api/v3/repos/{path}/statuses"),
            Self::Gitlab => {
                format!("{origin}/api/v4/projects/{}/statuses", String::from_iter(byte_serialize(path.as_bytes())))
            }
            Self::Gitea | Self::Forgejo => format!("{origin}/{prefix}api/v1/repos/{owner}/{name}/statuses"),
        })
    }

    /// GitLab refuses a second pending status, so it cannot be given new counts.
    pub fn repeats_pending(self) -> bool {
        self != Self::Gitlab
    }

    pub fn status(self, url: String, token: String, context: &str, verdict: &Verdict) -> Post {
        let state = match verdict.fate {
            Fate::Pending => "pending",
            Fate::Success => "success",
            Fate::Failure if self == Self::Gitlab => "failed",
            Fate::Failure => "failure",
        };
        let headers = match self {
            Self::Gitlab => vec![("PRIVATE-TOKEN", token)],
            _ => vec![("Authorization", format!("Bearer {token}"))],
        };
        let description = shorten(verdict.summary.clone(), LONGEST_DESCRIPTION);
        Post { url, headers, body: json!({"state": state, "context": context, "description": description}).to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_is_found_from_any_way_to_write_a_repository() {
        for (forge, repository, expected) in [
            (Forge::Github, "git@github.com:org/fleet.git", Some("https://api.github.com/repos/org/fleet")),
            (Forge::Github, "https://me:secret@GitHub.com/org/fleet/", Some("https://api.github.com/repos/org/fleet")),
            (Forge::Github, "ssh://git@git.example:2222/org/fleet", Some("https://git.example/api/v3/repos/org/fleet")),
            (Forge::Gitlab, "https://git.example/a/b/c.git", Some("https://git.example/api/v4/projects/a%2Fb%2Fc")),
            (Forge::Gitea, "http://git.example:3000/sub/o/r", Some("http://git.example:3000/sub/api/v1/repos/o/r")),
            (Forge::Gitea, "https://git.example/fleet", None),
            (Forge::Gitea, "/srv/git/fleet", None),
            (Forge::Gitea, "file:///srv/git/fleet", None),
        ] {
            assert_eq!(forge.statuses_url(repository), expected.map(|it| format!("{it}/statuses")), "{repository}");
        }
    }
}
