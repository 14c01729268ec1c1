//! Every public item of capx-controller 0.1.0.

fn read_api(it: &capx_controller::Api) {
    let _ = it;
}
async fn call_api_connect(client: kube::Client) {
    let _: Result<capx_controller::api::Api, capx_controller::Error> = capx_controller::Api::connect(client).await;
}
async fn call_api_connect_with_deadline(client: kube::Client, deadline: std::time::Duration) {
    let _: Result<capx_controller::api::Api, capx_controller::Error> =
        capx_controller::Api::connect_with_deadline(client, deadline).await;
}
fn call_api_until(this: &capx_controller::api::Api, stop: tokio_util::sync::CancellationToken) {
    let _: capx_controller::api::Api = capx_controller::Api::until(this, stop);
}
fn call_api_client(this: &capx_controller::api::Api) {
    let _: &kube::Client = capx_controller::Api::client(this);
}
fn call_api_catalog(this: &capx_controller::api::Api) {
    let _: std::sync::Arc<capx_controller::Catalog> = capx_controller::Api::catalog(this);
}
async fn call_api_refresh_catalog(this: &capx_controller::api::Api) {
    let _: Result<std::sync::Arc<capx_controller::Catalog>, capx_controller::Error> =
        capx_controller::Api::refresh_catalog(this).await;
}
fn call_api_resource(this: &capx_controller::api::Api, object: &capx_manifest::Object) {
    let _: Result<capx_controller::Resource, capx_controller::Error> = capx_controller::Api::resource(this, object);
}
async fn call_api_get(
    this: &capx_controller::api::Api,
    resource: &capx_controller::Resource,
    namespace: &str,
    name: &str,
) {
    let _: Result<Option<capx_manifest::Object>, capx_controller::Error> =
        capx_controller::Api::get(this, resource, namespace, name).await;
}
async fn call_api_reread(this: &capx_controller::api::Api, object: &capx_manifest::Object) {
    let _: Result<Option<capx_manifest::Object>, capx_controller::Error> =
        capx_controller::Api::reread(this, object).await;
}
async fn call_api_list<T: serde::de::DeserializeOwned>(
    this: &capx_controller::api::Api,
    resource: &capx_controller::Resource,
    namespace: Option<&str>,
) {
    let _: Result<Vec<T>, capx_controller::Error> = capx_controller::Api::list(this, resource, namespace).await;
}
async fn call_api_list_in_pages<T: serde::de::DeserializeOwned>(
    this: &capx_controller::api::Api,
    resource: &capx_controller::Resource,
    namespace: Option<&str>,
    page: Option<usize>,
) {
    let _: Result<Vec<T>, capx_controller::Error> =
        capx_controller::Api::list_in_pages(this, resource, namespace, page).await;
}
async fn call_api_apply(this: &capx_controller::api::Api, manifest: &capx_manifest::Object) {
    let _: Result<capx_manifest::Object, capx_controller::Error> = capx_controller::Api::apply(this, manifest).await;
}
async fn call_api_dry_run(this: &capx_controller::api::Api, manifest: &capx_manifest::Object) {
    let _: Result<capx_manifest::Object, capx_controller::Error> = capx_controller::Api::dry_run(this, manifest).await;
}
async fn call_api_apply_status(this: &capx_controller::api::Api, manifest: &capx_manifest::Object) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::Api::apply_status(this, manifest).await;
}
async fn call_api_patch(this: &capx_controller::api::Api, target: &capx_manifest::Object, patch: &serde_json::Value) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::Api::patch(this, target, patch).await;
}
async fn call_api_patch_unchanged(
    this: &capx_controller::api::Api,
    live: &capx_manifest::Object,
    patch: &serde_json::Value,
) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::Api::patch_unchanged(this, live, patch).await;
}
async fn call_api_delete(this: &capx_controller::api::Api, live: &capx_manifest::Object, orphan: bool) {
    let _: Result<(), capx_controller::Error> = capx_controller::Api::delete(this, live, orphan).await;
}
const _: [&str; 2] = capx_controller::CRDS;
fn call_catalog_versions(this: &capx_controller::Catalog, group: &str, kind: &str) {
    let _: &[capx_controller::Resource] = capx_controller::Catalog::versions(this, group, kind);
}
fn call_catalog_find(this: &capx_controller::Catalog, group: &str, kind: &str, api_version: Option<&str>) {
    let _: Option<&capx_controller::Resource> = capx_controller::Catalog::find(this, group, kind, api_version);
}
fn call_catalog_of(this: &capx_controller::Catalog, object: &capx_manifest::Object) {
    let _: Result<&capx_controller::Resource, capx_controller::Error> = capx_controller::Catalog::of(this, object);
}
fn call_catalog_kinds(this: &capx_controller::Catalog, group: &str) {
    let _: Option<&String> = capx_controller::Catalog::kinds(this, group).next();
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_controller::Catalog>()
};
fn read_controller(it: &capx_controller::Controller) {
    let _ = it;
}
fn call_controller_new(
    api: capx_controller::api::Api,
    options: capx_controller::Options,
    observer: std::sync::Arc<dyn capx_controller::Observer>,
) {
    let _: capx_controller::Controller = capx_controller::Controller::new(api, options, observer);
}
async fn call_controller_run(this: capx_controller::Controller, stop: tokio_util::sync::CancellationToken) {
    let () = capx_controller::Controller::run(this, stop).await;
}
async fn call_controller_apply(this: capx_controller::Controller, rollouts: &[capx_planner::rollout::Rollout]) {
    let _: Result<
        std::collections::BTreeMap<capx_manifest::Key, capx_controller::status::RolloutStatus>,
        capx_controller::Error,
    > = capx_controller::Controller::apply(this, rollouts).await;
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_controller::Controller>()
};
fn match_error(it: capx_controller::Error) {
    use capx_controller::Error as It;
    match it {
        It::Conflict(f0) => {
            let _: (String,) = (f0,);
        }
        It::NotFound(f0) => {
            let _: (String,) = (f0,);
        }
        It::Refused(f0) => {
            let _: (String,) = (f0,);
        }
        It::Forbidden { message, rule } => {
            let _: (String, String) = (message, rule);
        }
        It::NotServed { api_version, kind } => {
            let _: (String, String) = (api_version, kind);
        }
        It::Unavailable { doing, cause } => {
            let _: (String, String) = (doing, cause);
        }
        It::Stopping => {}
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_controller::Error>()
};
struct OwnObserver;
impl capx_controller::Observer for OwnObserver {
    fn started(&self) {
        unreachable!()
    }
    fn reconciled(&self, _: &capx_manifest::Key, _: &capx_controller::status::RolloutStatus, _: std::time::Duration) {
        unreachable!()
    }
    fn acted(&self, _: &capx_manifest::Key, _: &capx_planner::plan::Step) {
        unreachable!()
    }
    fn collected(&self, _: &capx_manifest::Key) {
        unreachable!()
    }
    fn removed(&self, _: &capx_manifest::Key) {
        unreachable!()
    }
}
fn build_options(
    it: (Option<String>, capx_planner::plan::Settings, Option<usize>, bool, usize),
) -> capx_controller::Options {
    capx_controller::Options { namespace: it.0, settings: it.1, max_rolling: it.2, observe: it.3, concurrency: it.4 }
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_controller::Options>()
};
fn match_previews(it: capx_controller::Previews) {
    use capx_controller::Previews as It;
    match it {
        It::Predicted | It::DryRun => {}
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Eq + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_controller::Previews>()
};
fn read_reader(it: &capx_controller::Reader) {
    let _ = it;
}
async fn call_reader_connect(client: kube::Client, namespace: Option<&str>) {
    let _: Result<capx_controller::Reader, capx_controller::Error> =
        capx_controller::Reader::connect(client, namespace).await;
}
fn call_reader_new(api: capx_controller::api::Api, namespace: Option<&str>) {
    let _: capx_controller::Reader = capx_controller::Reader::new(api, namespace);
}
fn call_reader_api(this: &capx_controller::Reader) {
    let _: &capx_controller::api::Api = capx_controller::Reader::api(this);
}
fn call_reader_assume_rollouts(
    this: &capx_controller::Reader,
    rollouts: impl IntoIterator<Item = capx_manifest::Object>,
) {
    let () = capx_controller::Reader::assume_rollouts(this, rollouts);
}
async fn call_reader_preload(this: &capx_controller::Reader, kinds: &[(&str, &str)]) {
    let _: Result<(), capx_controller::Error> = capx_controller::Reader::preload(this, kinds).await;
}
async fn call_reader_read<T>(
    this: &capx_controller::Reader,
    previews: capx_controller::Previews,
    question: impl Fn(&dyn capx_planner::observed::Observed) -> T,
) {
    let _: Result<T, capx_controller::Error> = capx_controller::Reader::read(this, previews, question).await;
}
async fn call_reader_read_permitted<T>(
    this: &capx_controller::Reader,
    question: impl Fn(&dyn capx_planner::observed::Observed) -> T,
) {
    let _: Result<(T, Vec<capx_controller::Error>), capx_controller::Error> =
        capx_controller::Reader::read_permitted(this, question).await;
}
fn call_reader_with_loaded<T>(
    this: &capx_controller::Reader,
    question: impl FnOnce(&dyn capx_planner::observed::Observed) -> T,
) {
    let _: T = capx_controller::Reader::with_loaded(this, question);
}
const _: () = {
    const fn has<T: Clone + Send + Sync>() {}
    has::<capx_controller::Reader>()
};
fn build_resource(it: (String, String, String, String, bool)) -> capx_controller::Resource {
    capx_controller::Resource { group: it.0, version: it.1, kind: it.2, plural: it.3, namespaced: it.4 }
}
fn call_resource_new(api_version: &str, kind: &str, plural: &str, namespaced: bool) {
    let _: capx_controller::Resource = capx_controller::Resource::new(api_version, kind, plural, namespaced);
}
fn call_resource_rollouts() {
    let _: capx_controller::Resource = capx_controller::Resource::rollouts();
}
fn call_resource_definitions() {
    let _: capx_controller::Resource = capx_controller::Resource::definitions();
}
fn call_resource_api_version(this: &capx_controller::Resource) {
    let _: String = capx_controller::Resource::api_version(this);
}
fn call_resource_path(this: &capx_controller::Resource, namespace: Option<&str>) {
    let _: String = capx_controller::Resource::path(this, namespace);
}
fn call_resource_to_kube(this: &capx_controller::Resource) {
    let _: kube::core::ApiResource = capx_controller::Resource::to_kube(this);
}
const _: () = {
    const fn has<T: Clone + Eq + Ord + PartialEq + PartialOrd + Send + Sync + std::fmt::Debug + std::hash::Hash>() {}
    has::<capx_controller::Resource>()
};
fn read_api_api(it: &capx_controller::api::Api) {
    let _ = it;
}
async fn call_api_api_connect(client: kube::Client) {
    let _: Result<capx_controller::api::Api, capx_controller::Error> = capx_controller::api::Api::connect(client).await;
}
async fn call_api_api_connect_with_deadline(client: kube::Client, deadline: std::time::Duration) {
    let _: Result<capx_controller::api::Api, capx_controller::Error> =
        capx_controller::api::Api::connect_with_deadline(client, deadline).await;
}
fn call_api_api_until(this: &capx_controller::api::Api, stop: tokio_util::sync::CancellationToken) {
    let _: capx_controller::api::Api = capx_controller::api::Api::until(this, stop);
}
fn call_api_api_client(this: &capx_controller::api::Api) {
    let _: &kube::Client = capx_controller::api::Api::client(this);
}
fn call_api_api_catalog(this: &capx_controller::api::Api) {
    let _: std::sync::Arc<capx_controller::Catalog> = capx_controller::api::Api::catalog(this);
}
async fn call_api_api_refresh_catalog(this: &capx_controller::api::Api) {
    let _: Result<std::sync::Arc<capx_controller::Catalog>, capx_controller::Error> =
        capx_controller::api::Api::refresh_catalog(this).await;
}
fn call_api_api_resource(this: &capx_controller::api::Api, object: &capx_manifest::Object) {
    let _: Result<capx_controller::Resource, capx_controller::Error> =
        capx_controller::api::Api::resource(this, object);
}
async fn call_api_api_get(
    this: &capx_controller::api::Api,
    resource: &capx_controller::Resource,
    namespace: &str,
    name: &str,
) {
    let _: Result<Option<capx_manifest::Object>, capx_controller::Error> =
        capx_controller::api::Api::get(this, resource, namespace, name).await;
}
async fn call_api_api_reread(this: &capx_controller::api::Api, object: &capx_manifest::Object) {
    let _: Result<Option<capx_manifest::Object>, capx_controller::Error> =
        capx_controller::api::Api::reread(this, object).await;
}
async fn call_api_api_list<T: serde::de::DeserializeOwned>(
    this: &capx_controller::api::Api,
    resource: &capx_controller::Resource,
    namespace: Option<&str>,
) {
    let _: Result<Vec<T>, capx_controller::Error> = capx_controller::api::Api::list(this, resource, namespace).await;
}
async fn call_api_api_list_in_pages<T: serde::de::DeserializeOwned>(
    this: &capx_controller::api::Api,
    resource: &capx_controller::Resource,
    namespace: Option<&str>,
    page: Option<usize>,
) {
    let _: Result<Vec<T>, capx_controller::Error> =
        capx_controller::api::Api::list_in_pages(this, resource, namespace, page).await;
}
async fn call_api_api_apply(this: &capx_controller::api::Api, manifest: &capx_manifest::Object) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::api::Api::apply(this, manifest).await;
}
async fn call_api_api_dry_run(this: &capx_controller::api::Api, manifest: &capx_manifest::Object) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::api::Api::dry_run(this, manifest).await;
}
async fn call_api_api_apply_status(this: &capx_controller::api::Api, manifest: &capx_manifest::Object) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::api::Api::apply_status(this, manifest).await;
}
async fn call_api_api_patch(
    this: &capx_controller::api::Api,
    target: &capx_manifest::Object,
    patch: &serde_json::Value,
) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::api::Api::patch(this, target, patch).await;
}
async fn call_api_api_patch_unchanged(
    this: &capx_controller::api::Api,
    live: &capx_manifest::Object,
    patch: &serde_json::Value,
) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::api::Api::patch_unchanged(this, live, patch).await;
}
async fn call_api_api_delete(this: &capx_controller::api::Api, live: &capx_manifest::Object, orphan: bool) {
    let _: Result<(), capx_controller::Error> = capx_controller::api::Api::delete(this, live, orphan).await;
}
const _: () = {
    const fn has<T: Clone + Send + Sync>() {}
    has::<capx_controller::api::Api>()
};
async fn call_collect(
    api: &capx_controller::api::Api,
    namespace: &str,
    rollouts: Option<Vec<capx_manifest::Object>>,
    dry_run: bool,
    is_allowed: impl Fn(&capx_manifest::Key) -> bool,
) {
    let _: Result<Vec<capx_manifest::Key>, capx_controller::Error> =
        capx_controller::collect(api, namespace, rollouts, dry_run, is_allowed).await;
}
async fn call_execute_apply_over(
    api: &capx_controller::api::Api,
    manifest: &capx_manifest::Object,
    live: capx_manifest::Object,
) {
    let _: Result<capx_manifest::Object, capx_controller::Error> =
        capx_controller::execute::apply_over(api, manifest, live).await;
}
async fn call_execute_perform(api: &capx_controller::api::Api, action: &capx_planner::plan::Action) {
    let _: Result<Option<capx_manifest::Object>, capx_controller::Error> =
        capx_controller::execute::perform(api, action).await;
}
fn match_pass_through_outcome(it: capx_controller::pass_through::Outcome) {
    use capx_controller::pass_through::Outcome as It;
    match it {
        It::Skipped(f0) => {
            let _: (capx_controller::pass_through::Skip,) = (f0,);
        }
        It::Failed(f0) => {
            let _: (capx_controller::Error,) = (f0,);
        }
        It::Created | It::Updated | It::Unchanged => {}
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_controller::pass_through::Outcome>()
};
fn match_pass_through_skip(it: capx_controller::pass_through::Skip) {
    use capx_controller::pass_through::Skip as It;
    match it {
        It::Encrypted | It::Managed | It::ClusterUnavailable => {}
    }
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display,
    >() {
    }
    has::<capx_controller::pass_through::Skip>()
};
async fn call_pass_through_apply(
    api: &capx_controller::api::Api,
    objects: &[capx_manifest::Object],
    namespace: &str,
    dry_run: bool,
) {
    let _: Vec<(capx_manifest::Key, capx_controller::pass_through::Outcome)> =
        capx_controller::pass_through::apply(api, objects, namespace, dry_run).await;
}
fn call_pass_through_is_encrypted(object: &capx_manifest::Object) {
    let _: bool = capx_controller::pass_through::is_encrypted(object);
}
const _: &str = capx_controller::source_record::KIND;
fn build_source_record_source_record(
    it: (
        String,
        Option<String>,
        Option<String>,
        Option<jiff::Timestamp>,
        Option<String>,
        Option<String>,
        Vec<String>,
        Vec<String>,
    ),
) -> capx_controller::source_record::SourceRecord {
    capx_controller::source_record::SourceRecord {
        source: it.0,
        revision: it.1,
        summary: it.2,
        synced_at: it.3,
        attempted_revision: it.4,
        error: it.5,
        problems: it.6,
        rollouts: it.7,
    }
}
fn call_source_record_source_record_resource() {
    let _: capx_controller::Resource = capx_controller::source_record::SourceRecord::resource();
}
fn call_source_record_source_record_of(object: &capx_manifest::Object) {
    let _: Option<capx_controller::source_record::SourceRecord> =
        capx_controller::source_record::SourceRecord::of(object);
}
fn call_source_record_source_record_to_object(
    this: &capx_controller::source_record::SourceRecord,
    namespace: &str,
    name: &str,
) {
    let _: capx_manifest::Object = capx_controller::source_record::SourceRecord::to_object(this, namespace, name);
}
const _: () = {
    const fn has<
        T: Clone + Default + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_controller::source_record::SourceRecord>()
};
fn build_status_condition(
    it: (String, String, String, String, i64, jiff::Timestamp),
) -> capx_controller::status::Condition {
    capx_controller::status::Condition {
        r#type: it.0,
        status: it.1,
        reason: it.2,
        message: it.3,
        observed_generation: it.4,
        last_transition_time: it.5,
    }
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_controller::status::Condition>()
};
fn build_status_recent(it: (jiff::Timestamp, capx_planner::plan::Notice)) -> capx_controller::status::Recent {
    capx_controller::status::Recent { at: it.0, notice: it.1 }
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_controller::status::Recent>()
};
fn build_status_rollout_status(
    it: (
        i64,
        capx_planner::plan::State,
        String,
        Option<String>,
        bool,
        Option<String>,
        Vec<capx_planner::plan::Step>,
        Vec<capx_planner::plan::Refusal>,
        Vec<capx_planner::plan::Notice>,
        Vec<capx_controller::status::Recent>,
        Vec<capx_controller::status::Condition>,
    ),
) -> capx_controller::status::RolloutStatus {
    capx_controller::status::RolloutStatus {
        observed_generation: it.0,
        state: it.1,
        message: it.2,
        cluster_uid: it.3,
        observing: it.4,
        resume_token: it.5,
        steps: it.6,
        refusals: it.7,
        notices: it.8,
        recent: it.9,
        conditions: it.10,
    }
}
fn call_status_rollout_status_of(rollout: &capx_manifest::Object) {
    let _: Option<capx_controller::status::RolloutStatus> = capx_controller::status::RolloutStatus::of(rollout);
}
fn call_status_rollout_status_is_current(
    this: &capx_controller::status::RolloutStatus,
    rollout: &capx_manifest::Object,
) {
    let _: bool = capx_controller::status::RolloutStatus::is_current(this, rollout);
}
fn call_status_rollout_status_is_active(this: &capx_controller::status::RolloutStatus) {
    let _: bool = capx_controller::status::RolloutStatus::is_active(this);
}
fn call_status_rollout_status_from_plan(
    rollout: &capx_manifest::Object,
    plan: &capx_planner::plan::Plan,
    observing: bool,
) {
    let _: capx_controller::status::RolloutStatus =
        capx_controller::status::RolloutStatus::from_plan(rollout, plan, observing);
}
fn call_status_rollout_status_from_error(rollout: &capx_manifest::Object, error: &capx_controller::Error) {
    let _: capx_controller::status::RolloutStatus = capx_controller::status::RolloutStatus::from_error(rollout, error);
}
fn call_status_rollout_status_complete(
    this: capx_controller::status::RolloutStatus,
    before: Option<&capx_controller::status::RolloutStatus>,
    passing: Vec<capx_planner::plan::Notice>,
    now: jiff::Timestamp,
) {
    let _: capx_controller::status::RolloutStatus =
        capx_controller::status::RolloutStatus::complete(this, before, passing, now);
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_controller::status::RolloutStatus>()
};
