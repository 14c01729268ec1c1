//! kubectl's connection flags, and the client that they give.

use std::path::PathBuf;
use std::time::Duration;

use capx_controller::Api;
use clap::{Args, ValueHint};
use jiff::SignedDuration;
use kube::config::{Cluster, Context, KubeConfigOptions, Kubeconfig, KubeconfigError, NamedCluster, NamedContext};
use kube::{Client, Config};

use crate::error::{Error, Result};

const HEADING: &str = "Connection options";
/// The name of the context and the cluster that the flags amount to.
const CHOSEN: &str = "capx.dev/chosen";

#[derive(Clone, Debug, Default, Args)]
pub struct Connection {
    /// The namespace to work in, and that of objects that state none
    #[arg(short, long, global = true, help_heading = HEADING)]
    pub namespace: Option<String>,
    /// The kubeconfig file, in place of $KUBECONFIG and ~/.kube/config
    #[arg(long, global = true, help_heading = HEADING, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long = "context", global = true, help_heading = HEADING, value_name = "NAME")]
    kube_context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long = "cluster", global = true, help_heading = HEADING, value_name = "NAME")]
    kube_cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long = "user", global = true, help_heading = HEADING, value_name = "NAME")]
    kube_user: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, help_heading = HEADING, value_name = "URL")]
    server: Option<String>,
    /// A bearer token for the API server
    #[arg(long, global = true, help_heading = HEADING)]
    token: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, help_heading = HEADING, value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate; repeatable
    #[arg(long, global = true, help_heading = HEADING, value_name = "GROUP")]
    as_group: Vec<String>,
    /// How long one request may take; 0 is no limit [default: 45s]
    #[arg(long, global = true, help_heading = HEADING, value_name = "DURATION", value_parser = request_timeout)]
    request_timeout: Option<Duration>,
    /// The certificate of the authority that signed the API server's
    #[arg(long, global = true, help_heading = HEADING, value_name = "FILE", value_hint = ValueHint::FilePath)]
    certificate_authority: Option<String>,
    /// Do not verify the API server's certificate
    #[arg(long, global = true, help_heading = HEADING, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
}

/// A management cluster that has answered.
pub struct Management {
    pub api: Api,
    /// That of `-n`, or else of the context.
    pub namespace: String,
}

impl Connection {
    pub fn run<T, F: Future<Output = Result<T>>>(&self, command: impl FnOnce(Management) -> F) -> Result<T> {
        super::block_on(async { command(self.connect().await?).await })
    }

    pub async fn connect(&self) -> Result<Management> {
        let config = self.config().await?;
        let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        let server = config.cluster_url.to_string();
        let client = Client::try_from(config).map_err(unusable)?;
        let api = match self.request_timeout {
            Some(deadline) => Api::connect_with_deadline(client, deadline).await,
            None => Api::connect(client).await,
        };
        let api = api.map_err(|error| {
            Error::new(error)
                .hint(format!("check that {server} is the management cluster, and your credentials for it"))
        })?;
        Ok(Management { api, namespace })
    }

    async fn config(&self) -> Result<Config> {
        let stated = self.read_kubeconfig()?;
        let mut config = match self.choose(stated)? {
            Some(chosen) => {
                Config::from_custom_kubeconfig(chosen, &KubeConfigOptions::default()).await.map_err(unusable)?
            }
            None => Config::incluster().map_err(|_| {
                Error::new("no kubeconfig names a management cluster")
                    .hint("set KUBECONFIG, or give --kubeconfig, --context or --server")
            })?,
        };
        let credentials = &mut config.auth_info;
        if let Some(token) = &self.token {
            credentials.token = Some(token.clone().into());
            (credentials.token_file, credentials.username, credentials.password) = (None, None, None);
            (credentials.exec, credentials.auth_provider) = (None, None);
        }
        if let Some(user) = &self.as_user {
            credentials.impersonate = Some(user.clone());
        }
        if !self.as_group.is_empty() {
            if credentials.impersonate.is_none() {
                return Err(Error::new("--as-group needs a user to impersonate").hint("add --as"));
            }
            credentials.impersonate_groups = Some(self.as_group.clone());
        }
        Ok(config)
    }

    /// As with kubectl, a file that `--kubeconfig` names must be there, and the others need not.
    fn read_kubeconfig(&self) -> Result<Kubeconfig> {
        let read = |path: &PathBuf| {
            Kubeconfig::read_from(path).map_err(|error| {
                // A parser's message quotes the file, which holds credentials.
                let cause = match error {
                    KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
                    _ => "it is not a valid kubeconfig".to_owned(),
                };
                Error::new(format!("{}: {cause}", path.display())).hint("check --kubeconfig and KUBECONFIG")
            })
        };
        if let Some(path) = &self.kubeconfig {
            return read(path);
        }
        let paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => std::env::split_paths(&list).collect(),
            None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        let mut present = paths.iter().filter(|path| path.exists());
        present.try_fold(Kubeconfig::default(), |merged, path| merged.merge(read(path)?).map_err(unusable))
    }

    /// The kubeconfig with the flags worked into its current context; `None` if neither names a server.
    fn choose(&self, mut stated: Kubeconfig) -> Result<Option<Kubeconfig>> {
        let missing = |what: &str, name: &str| {
            Error::new(format!("the kubeconfig has no {what} {name}"))
                .hint(format!("list them with `kubectl config get-{what}s`"))
        };
        let mut context = Context::default();
        if let Some(name) = self.kube_context.as_ref().or(stated.current_context.as_ref()).filter(|it| !it.is_empty()) {
            let named = stated.contexts.iter().find(|named| named.name == *name);
            context = named.and_then(|named| named.context.clone()).ok_or_else(|| missing("context", name))?;
        }
        if let Some(name) = &self.kube_user {
            stated.auth_infos.iter().find(|named| named.name == *name).ok_or_else(|| missing("user", name))?;
            context.user = Some(name.clone());
        }
        let mut cluster = Cluster::default();
        if let Some(name) = self.kube_cluster.as_ref().or(Some(&context.cluster)).filter(|it| !it.is_empty()) {
            let named = stated.clusters.iter().find(|named| named.name == *name);
            cluster = named.and_then(|named| named.cluster.clone()).ok_or_else(|| missing("cluster", name))?;
        }
        if let Some(server) = &self.server {
            cluster.server = Some(if server.contains("://") { server.clone() } else { format!("https://{server}") });
        }
        if self.certificate_authority.is_some() {
            cluster.certificate_authority = self.certificate_authority.clone();
            (cluster.certificate_authority_data, cluster.insecure_skip_tls_verify) = (None, None);
        }
        cluster.insecure_skip_tls_verify = self.insecure_skip_tls_verify.or(cluster.insecure_skip_tls_verify);
        if cluster.server.is_none() {
            return Ok(None);
        }
        context.cluster = CHOSEN.into();
        stated.clusters = vec![NamedCluster { name: CHOSEN.into(), cluster: Some(cluster), ..Default::default() }];
        stated.contexts = vec![NamedContext { name: CHOSEN.into(), context: Some(context), ..Default::default() }];
        stated.current_context = Some(CHOSEN.into());
        Ok(Some(stated))
    }
}

fn unusable(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot use the kubeconfig: {error}")).hint("try the same flags with `kubectl get clusters`")
}

/// kubectl reads a bare number as seconds.
fn request_timeout(text: &str) -> Result<Duration, &'static str> {
    const NO_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);
    let seconds = text.parse().ok().map(Duration::from_secs);
    let stated = seconds.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
    let stated = stated.ok_or("write a time such as 5s or 2m")?;
    Ok(if stated.is_zero() { NO_LIMIT } else { stated.min(NO_LIMIT) })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KUBECONFIG: &str = "
current-context: one
contexts:
- {name: one, context: {cluster: one, user: one, namespace: fleet}}
- {name: two, context: {cluster: two, user: two}}
clusters:
- {name: one, cluster: {server: 'https://one.example', insecure-skip-tls-verify: true}}
- {name: two, cluster: {server: 'https://two.example'}}
users: [{name: one, user: {}}, {name: two, user: {}}]
";

    fn chosen(flags: Connection, kubeconfig: &str) -> Result<Option<(Context, Cluster)>> {
        let chosen = flags.choose(Kubeconfig::from_yaml(kubeconfig).unwrap())?;
        Ok(chosen.map(|mut it| (it.contexts.remove(0).context.unwrap(), it.clusters.remove(0).cluster.unwrap())))
    }

    #[test]
    fn flags_override_single_parts_of_the_context() {
        let flags = Connection { kube_cluster: Some("two".into()), ..Connection::default() };
        let (context, cluster) = chosen(flags, KUBECONFIG).unwrap().unwrap();
        assert_eq!(cluster.server.unwrap(), "https://two.example");
        assert_eq!((context.user.unwrap().as_str(), context.namespace.unwrap().as_str()), ("one", "fleet"));

        let flags = Connection { certificate_authority: Some("ca.pem".into()), ..Connection::default() };
        assert_eq!(chosen(flags, KUBECONFIG).unwrap().unwrap().1.insecure_skip_tls_verify, None);
    }

    #[test]
    fn a_server_needs_no_kubeconfig_and_an_unknown_name_is_an_error() {
        assert!(chosen(Connection::default(), "{}").unwrap().is_none());
        let flags = Connection { server: Some("three.example:6443".into()), ..Connection::default() };
        assert_eq!(chosen(flags, "{}").unwrap().unwrap().1.server.unwrap(), "https://three.example:6443");
        assert!(chosen(Connection { kube_user: Some("typo".into()), ..Connection::default() }, KUBECONFIG).is_err());
    }

    #[test]
    fn timeouts_read_as_in_kubectl() {
        assert_eq!(request_timeout("5"), Ok(Duration::from_secs(5)));
        assert_eq!(request_timeout("1m30s"), Ok(Duration::from_secs(90)));
        assert!(request_timeout("0").unwrap() > Duration::from_secs(86_400));
        assert!(request_timeout("-1s").is_err());
    }
}
