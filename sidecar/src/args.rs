//! The command line.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use capx_controller::engine::Options;
use capx_planner::bastion::Table;
use capx_planner::model::selector::LabelSelector;
use capx_planner::model::settings::Settings;
use capx_source::{RemoteConfig, display_url};
use clap::{Parser, ValueEnum};
use jiff::SignedDuration;

use crate::flux;
use crate::notify::Forge;

const SOURCE: &str = "Source";
const GIT: &str = "Git access";
const FLUX: &str = "Flux";
const ROLLOUTS: &str = "Rollouts";
const NOTIFY: &str = "Notifications";
const ELECTION: &str = "Leader election";

/// Watch Git and run the capx controller. Without a source, run the controller alone.
#[derive(Parser)]
#[command(name = "capx-sidecar", version)]
pub struct Args {
    /// Address of /healthz, /readyz, /metrics, /webhook and published artifacts
    #[arg(long, env = "CAPX_LISTEN", value_name = "ADDR", default_value = "0.0.0.0:8081")]
    pub listen: SocketAddr,
    /// Kubeconfig to use, in place of KUBECONFIG or the pod's service account
    #[arg(long, env = "CAPX_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Context of the kubeconfig
    #[arg(long, env = "CAPX_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,
    /// Watch and write only this namespace; objects that state none go there [default: all namespaces]
    #[arg(long, short, env = "CAPX_NAMESPACE", value_name = "NS")]
    pub namespace: Option<String>,
    /// Form of the log on standard error; RUST_LOG sets its level
    #[arg(long, env = "CAPX_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    /// Git repository to follow: a path, or a file, https or ssh URL
    #[arg(long, env = "CAPX_REPO", hide_env_values = true, group = "source", value_name = "URL", help_heading = SOURCE)]
    pub repo: Option<String>,
    /// Branch, tag or commit
    #[arg(long = "ref", env = "CAPX_REF", value_name = "REF", default_value = "HEAD", help_heading = SOURCE)]
    pub reference: String,
    /// Directory of the manifests, from the top of the source
    #[arg(long, env = "CAPX_PATH", value_name = "DIR", default_value = ".", help_heading = SOURCE)]
    pub path: String,
    /// How often to look for a new commit
    #[arg(long, env = "CAPX_INTERVAL", value_name = "TIME", default_value = "10s", value_parser = duration, help_heading = SOURCE)]
    pub interval: Duration,
    /// The name under which this source owns its clusters [default: the URL and the path]
    #[arg(long, env = "CAPX_SOURCE_NAME", value_name = "NAME", help_heading = SOURCE)]
    pub source_name: Option<String>,
    /// Take clusters from another source
    #[arg(long, env = "CAPX_TAKE_OVER", help_heading = SOURCE)]
    pub take_over: bool,
    /// Manage only the Clusters and ClusterClasses with these labels
    #[arg(long, short = 'l', env = "CAPX_SELECTOR", value_name = "LABELS", help_heading = SOURCE)]
    pub selector: Option<LabelSelector>,
    /// Namespace of objects that state none, without --namespace [default: default]
    #[arg(long, env = "CAPX_DEFAULT_NAMESPACE", value_name = "NS", help_heading = SOURCE)]
    pub default_namespace: Option<String>,
    /// Where to keep the clone and published artifacts across restarts [default: a temporary directory]
    #[arg(long, env = "CAPX_STATE_DIR", value_name = "DIR", help_heading = SOURCE)]
    pub state_dir: Option<PathBuf>,

    /// User name to send with the token [default: git]
    #[arg(long, env = "CAPX_USERNAME", value_name = "NAME", help_heading = GIT)]
    pub username: Option<String>,
    /// Token or password for HTTPS
    #[arg(long, env = "CAPX_TOKEN_FILE", value_name = "FILE", help_heading = GIT)]
    pub token_file: Option<PathBuf>,
    /// Private key for SSH, without a passphrase
    #[arg(long, env = "CAPX_SSH_KEY_FILE", value_name = "FILE", help_heading = GIT)]
    pub ssh_key_file: Option<PathBuf>,
    /// SSH host keys to trust [default: ~/.ssh/known_hosts]
    #[arg(long, env = "CAPX_KNOWN_HOSTS_FILE", value_name = "FILE", help_heading = GIT)]
    pub known_hosts_file: Option<PathBuf>,
    /// PEM certificates to trust beside the system's
    #[arg(long, env = "CAPX_CA_FILE", value_name = "FILE", help_heading = GIT)]
    pub ca_file: Option<PathBuf>,
    /// Longest time for one fetch or download
    #[arg(long, env = "CAPX_GIT_TIMEOUT", value_name = "TIME", default_value = "2m", value_parser = duration, help_heading = GIT)]
    pub git_timeout: Duration,
    /// Secret of POST /webhook, which is off without one
    #[arg(long, env = "CAPX_WEBHOOK_SECRET_FILE", value_name = "FILE", help_heading = GIT)]
    pub webhook_secret_file: Option<PathBuf>,

    /// GitRepository or OCIRepository to follow, in place of --repo
    #[arg(long, env = "CAPX_FLUX_SOURCE", group = "source", value_name = "KIND/[NAMESPACE/]NAME", help_heading = FLUX)]
    pub flux_source: Option<flux::Reference>,
    /// Apply nothing; publish the wrapped manifests as this ExternalArtifact
    #[arg(long, env = "CAPX_PUBLISH", value_name = "[NAMESPACE/]NAME", help_heading = FLUX)]
    #[arg(value_parser = flux::Reference::external_artifact, requires = "source", requires = "publish_url")]
    pub publish: Option<flux::Reference>,
    /// Where Flux reaches --listen, such as http://capx.capx-system.svc:8081
    #[arg(long, env = "CAPX_PUBLISH_URL", value_name = "URL", value_parser = base_url, requires = "publish", help_heading = FLUX)]
    pub publish_url: Option<String>,

    /// Report what capx would do; write only ClusterRollouts and the RolloutSource
    #[arg(long, env = "CAPX_OBSERVE", help_heading = ROLLOUTS)]
    pub observe: bool,
    /// How many clusters may replace machines or bastions at once [default: no limit]
    #[arg(long, env = "CAPX_MAX_ROLLING_CLUSTERS", value_name = "N", help_heading = ROLLOUTS)]
    pub max_rolling_clusters: Option<NonZeroUsize>,
    /// How long a rollout may make no progress before it is Stalled
    #[arg(long, env = "CAPX_STALL_AFTER", value_name = "TIME", default_value = "30m", value_parser = duration, help_heading = ROLLOUTS)]
    pub stall_after: Duration,
    /// YAML file that adds to the provider table: what an edit of each field does, and how bastions are recreated
    #[arg(long, env = "CAPX_CONFIG", value_name = "FILE", help_heading = ROLLOUTS)]
    pub config: Option<PathBuf>,
    /// How many clusters are planned or written at once
    #[arg(long, env = "CAPX_CONCURRENCY", value_name = "N", default_value = "8", help_heading = ROLLOUTS)]
    pub concurrency: NonZeroUsize,

    /// Report on each commit to this kind of Git host
    #[arg(long, env = "CAPX_COMMIT_STATUS", value_name = "HOST", ignore_case = true, requires = "source", help_heading = NOTIFY)]
    pub commit_status: Option<Forge>,
    /// Web address of the repository, where --repo does not tell it [default: --repo, over HTTPS]
    #[arg(long, env = "CAPX_COMMIT_STATUS_REPO", hide_env_values = true, value_name = "URL", requires = "commit_status", help_heading = NOTIFY)]
    pub commit_status_repo: Option<String>,
    /// Token that may set commit statuses [default: --token-file]
    #[arg(long, env = "CAPX_COMMIT_STATUS_TOKEN_FILE", value_name = "FILE", requires = "commit_status", help_heading = NOTIFY)]
    pub commit_status_token_file: Option<PathBuf>,
    /// File with the URL that is sent each event, in Flux's format
    #[arg(long, env = "CAPX_NOTIFY_URL_FILE", value_name = "FILE", help_heading = NOTIFY)]
    pub notify_url_file: Option<PathBuf>,
    /// Key of the HMAC that signs those events
    #[arg(long, env = "CAPX_NOTIFY_SECRET_FILE", value_name = "FILE", requires = "notify_url_file", help_heading = NOTIFY)]
    pub notify_secret_file: Option<PathBuf>,
    /// File with the URL of a Slack incoming webhook
    #[arg(long, env = "CAPX_SLACK_URL_FILE", value_name = "FILE", help_heading = NOTIFY)]
    pub slack_url_file: Option<PathBuf>,

    /// Work only while holding a Lease, so that several replicas can run
    #[arg(long, env = "CAPX_LEADER_ELECT", help_heading = ELECTION)]
    pub leader_elect: bool,
    /// Name of the Lease, in --namespace or else the client's own
    #[arg(long, env = "CAPX_LEASE_NAME", value_name = "NAME", default_value = "capx", help_heading = ELECTION)]
    pub lease_name: String,
    /// How long a standby waits for a silent leader
    #[arg(long, env = "CAPX_LEASE_DURATION", value_name = "TIME", default_value = "15s", value_parser = duration, help_heading = ELECTION)]
    pub lease_duration: Duration,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<SignedDuration>().ok();
    let sensible = parsed.filter(|it| it.is_positive() && *it <= SignedDuration::from_hours(365 * 24));
    sensible.map(SignedDuration::unsigned_abs).ok_or("write a time above zero with its unit, such as 10s, 5m or 1h")
}

fn base_url(text: &str) -> Result<String, &'static str> {
    let url = text.trim_end_matches('/');
    let is_http = ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme));
    is_http.then(|| url.to_owned()).ok_or("write a URL that starts with http:// or https://")
}

impl Args {
    pub fn controller_options(&self) -> anyhow::Result<Options> {
        let mut settings = Settings { stall_after: self.stall_after.try_into()?, ..Settings::default() };
        if let Some(path) = &self.config {
            let name = path.display().to_string();
            let bytes = std::fs::read(path).with_context(|| format!("cannot read --config {name}"))?;
            let config = capx_manifest::read_value(&name, &bytes)?;
            settings.bastions = Table::with_config(&config).with_context(|| name)?;
        }
        Ok(Options {
            namespace: self.namespace.clone(),
            settings,
            max_rolling: self.max_rolling_clusters.map(NonZeroUsize::get),
            observe: self.observe,
            concurrency: self.concurrency.get(),
        })
    }

    pub fn remote(&self, url: &str) -> RemoteConfig {
        RemoteConfig {
            username: self.username.clone(),
            token_file: self.token_file.clone(),
            ca_file: self.ca_file.clone(),
            ssh_key_file: self.ssh_key_file.clone(),
            known_hosts_file: self.known_hosts_file.clone(),
            timeout: self.git_timeout,
            ..RemoteConfig::new(url, &self.reference)
        }
    }

    /// Leaves out the ref and the credentials: changing either must not make another owner.
    pub fn source_name(&self, location: &str) -> String {
        let shown = display_url(location);
        let steps = self.path.split('/').filter(|step| !["", "."].contains(step)).collect::<Vec<_>>();
        let path = if steps.is_empty() { String::new() } else { format!("//{}", steps.join("/")) };
        let derived = || format!("{}{path}", shown.trim_end_matches('/').trim_end_matches(".git"));
        self.source_name.clone().unwrap_or_else(derived)
    }

    /// For objects that state none, where the user has named one.
    pub fn stated_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().or(self.default_namespace.as_deref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(arguments: &[&str]) -> Result<Args, clap::Error> {
        Args::try_parse_from(["capx-sidecar"].iter().chain(arguments))
    }

    #[test]
    fn a_source_keeps_its_name_however_it_is_spelled() {
        let plain = parse(&["--path", "fleet/eu"]).unwrap().source_name("https://git.example/org/repo");
        let ornate = parse(&["--path", "./fleet/eu/", "--ref", "v2"]).unwrap();
        assert_eq!(plain, "https://git.example/org/repo//fleet/eu");
        assert_eq!(ornate.source_name("https://me:secret@git.example/org/repo.git"), plain);
    }

    #[test]
    fn flux_flags_come_in_sensible_sets() {
        let (source, publish) = (["--flux-source", "gitrepository/flux-system/a.b"], ["--publish", "wrapped"]);
        let url = ["--publish-url", "http://capx:8081/"];
        let whole = parse(&[source, publish, url].concat()).unwrap();
        assert_eq!(whole.flux_source.unwrap().to_string(), "GitRepository/flux-system/a.b");
        assert_eq!(whole.publish_url.unwrap(), "http://capx:8081");
        for bad in [[source, publish], [publish, url], [source, ["--repo", "."]], [["--flux-source", "a"], ["-n", "a"]]]
        {
            assert!(parse(&bad.concat()).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_time_needs_a_unit_and_a_size() {
        assert_eq!(parse(&["--interval", "1m30s"]).unwrap().interval, Duration::from_secs(90));
        for bad in ["10", "0s", "soon", "99999999h"] {
            assert!(parse(&["--interval", bad]).is_err(), "{bad}");
        }
    }
}
