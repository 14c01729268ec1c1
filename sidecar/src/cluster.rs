//! Reaching the management cluster.

use anyhow::{Context, bail};
use capx_controller::{Api, Resource};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use crate::args::Args;
use crate::persist::persist;

pub async fn client(args: &Args) -> anyhow::Result<Client> {
    let options = KubeConfigOptions { context: args.context.clone(), ..KubeConfigOptions::default() };
    let config = match (&args.kubeconfig, &args.context) {
        (Some(path), _) => {
            let unusable = || format!("cannot use --kubeconfig {}", path.display());
            let file = Kubeconfig::read_from(path).with_context(unusable)?;
            Config::from_custom_kubeconfig(file, &options).await.with_context(unusable)?
        }
        (None, Some(context)) => {
            Config::from_kubeconfig(&options).await.with_context(|| format!("cannot use --context {context}"))?
        }
        (None, None) => Config::infer().await.context("found no cluster; run in a pod, or give --kubeconfig")?,
    };
    Ok(Client::try_from(config)?)
}

/// Waits until the API server answers and serves `needed`.
pub async fn connect(client: &Client, needed: &[Resource]) -> Api {
    persist(|| async {
        let api = Api::connect(client.clone()).await?;
        let catalog = api.catalog();
        if let Some(missing) = needed.iter().find(|it| !catalog.versions(&it.group, &it.kind).contains(it)) {
            let (plural, group) = (&missing.plural, &missing.group);
            bail!("the CRD {plural}.{group} is missing; run `kubectl capx install --crds | kubectl apply -f -`");
        }
        Ok(api)
    })
    .await
}
