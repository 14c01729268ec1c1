//! Every public item of capx-planner 0.1.0.

fn build_bastion_bastion(
    it: (
        capx_manifest::Key,
        capx_planner::bastion::Phase,
        Option<String>,
        Option<String>,
        bool,
        Vec<capx_planner::value::diff::Change>,
        Option<String>,
    ),
) -> capx_planner::bastion::Bastion {
    capx_planner::bastion::Bastion {
        holder: it.0,
        phase: it.1,
        instance: it.2,
        address: it.3,
        recreating: it.4,
        differs: it.5,
        message: it.6,
    }
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::bastion::Bastion>()
};
fn match_bastion_config_error(it: capx_planner::bastion::ConfigError) {
    use capx_planner::bastion::ConfigError as It;
    match it {
        It::Shape(f0) => {
            let _: (serde_json::Error,) = (f0,);
        }
        It::Incomplete(f0) => {
            let _: (String,) = (f0,);
        }
        It::UnknownRow { name, known } => {
            let _: (String, String) = (name, known);
        }
    }
}
const _: () = {
    const fn has<T: From<serde_json::Error> + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {
    }
    has::<capx_planner::bastion::ConfigError>()
};
fn build_bastion_cycle(
    it: (
        capx_planner::bastion::CyclePhase,
        jiff::Timestamp,
        Option<String>,
        Option<String>,
        Option<String>,
        u32,
        Option<i64>,
    ),
) -> capx_planner::bastion::Cycle {
    capx_planner::bastion::Cycle {
        phase: it.0,
        since: it.1,
        old: it.2,
        address: it.3,
        from: it.4,
        retries: it.5,
        nudges: it.6,
    }
}
fn call_bastion_cycle_of(holder: &capx_manifest::Object) {
    let _: Option<capx_planner::bastion::Cycle> = capx_planner::bastion::Cycle::of(holder);
}
fn call_bastion_cycle_encode(this: &capx_planner::bastion::Cycle) {
    let _: String = capx_planner::bastion::Cycle::encode(this);
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::bastion::Cycle>()
};
fn match_bastion_cycle_phase(it: capx_planner::bastion::CyclePhase) {
    use capx_planner::bastion::CyclePhase as It;
    match it {
        It::Preparing | It::Stopping | It::Starting => {}
    }
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::bastion::CyclePhase>()
};
fn match_bastion_manual(it: capx_planner::bastion::Manual) {
    use capx_planner::bastion::Manual as It;
    match it {
        It::Write(f0) => {
            let _: (capx_planner::plan::Action,) = (f0,);
        }
        It::Wait { message, recheck_at } => {
            let _: (String, Option<jiff::Timestamp>) = (message, recheck_at);
        }
        It::Stalled(f0) => {
            let _: (String,) = (f0,);
        }
        It::Done => {}
    }
}
const _: () = {
    const fn has<T: Clone + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::bastion::Manual>()
};
fn match_bastion_no_recreation(it: capx_planner::bastion::NoRecreation) {
    use capx_planner::bastion::NoRecreation as It;
    match it {
        It::TopologyOwned | It::Immutable | It::UnknownRelease => {}
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_planner::bastion::NoRecreation>()
};
fn match_bastion_phase(it: capx_planner::bastion::Phase) {
    use capx_planner::bastion::Phase as It;
    match it {
        It::Off | It::Starting | It::Running | It::Stopping | It::Unreported => {}
    }
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::bastion::Phase>()
};
fn read_bastion_row(it: &capx_planner::bastion::Row) {
    let _: &String = &it.name;
    let _: &String = &it.group;
    let _: &String = &it.kind;
    let _: &_ = &it.when;
    let _: &capx_planner::bastion::Strategy = &it.strategy;
    let _: &String = &it.block;
    let _: &Option<String> = &it.switch;
    let _: &Vec<String> = &it.on_by_default_in;
    let _: &Vec<String> = &it.fields;
    let _: &Vec<String> = &it.except;
    let _: &Vec<String> = &it.ignored;
    let _: &Option<String> = &it.pinned_address;
    let _: &_ = &it.status;
    let _: &Option<_> = &it.server;
    let _: &Option<_> = &it.allow_list;
}
fn call_bastion_row_is_on(this: &capx_planner::bastion::Row, holder: &capx_manifest::Object) {
    let _: bool = capx_planner::bastion::Row::is_on(this, holder);
}
fn call_bastion_row_machine_fields(this: &capx_planner::bastion::Row, holder: &capx_manifest::Object) {
    let _: serde_json::Map<String, serde_json::Value> = capx_planner::bastion::Row::machine_fields(this, holder);
}
fn call_bastion_row_hash(this: &capx_planner::bastion::Row, holder: &capx_manifest::Object) {
    let _: String = capx_planner::bastion::Row::hash(this, holder);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + serde::de::DeserializeOwned + std::fmt::Debug>() {}
    has::<capx_planner::bastion::Row>()
};
fn read_bastion_site<'a>(it: &capx_planner::bastion::Site<'a>) {
    let _: &&'a capx_planner::bastion::Row = &it.row;
    let _: &std::sync::Arc<capx_manifest::Object> = &it.live;
}
fn call_bastion_site_new<'a>(
    row: &'a capx_planner::bastion::Row,
    live: std::sync::Arc<capx_manifest::Object>,
    cluster: &str,
    observed: &dyn capx_planner::observed::Observed,
) {
    let _: capx_planner::bastion::Site<'a> = capx_planner::bastion::Site::new(row, live, cluster, observed);
}
fn call_bastion_site_cycle<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: Option<capx_planner::bastion::Cycle> = capx_planner::bastion::Site::cycle(this);
}
fn call_bastion_site_instance<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: Option<&str> = capx_planner::bastion::Site::instance(this);
}
fn call_bastion_site_address<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: Option<&str> = capx_planner::bastion::Site::address(this);
}
fn call_bastion_site_is_running<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: bool = capx_planner::bastion::Site::is_running(this);
}
fn call_bastion_site_is_gone<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: bool = capx_planner::bastion::Site::is_gone(this);
}
fn call_bastion_site_knows_allow_list<'a>(this: &capx_planner::bastion::Site<'a>, holder: &capx_manifest::Object) {
    let _: bool = capx_planner::bastion::Site::knows_allow_list(this, holder);
}
fn call_bastion_site_message<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: Option<String> = capx_planner::bastion::Site::message(this);
}
fn call_bastion_site_reported<'a>(this: &capx_planner::bastion::Site<'a>, field: &str) {
    let _: Option<&serde_json::Value> = capx_planner::bastion::Site::reported(this, field);
}
fn call_bastion_site_differences<'a>(this: &capx_planner::bastion::Site<'a>, holder: &capx_manifest::Object) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::bastion::Site::differences(this, holder);
}
fn call_bastion_site_phase<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: capx_planner::bastion::Phase = capx_planner::bastion::Site::phase(this);
}
fn call_bastion_site_describe<'a>(this: &capx_planner::bastion::Site<'a>) {
    let _: capx_planner::bastion::Bastion = capx_planner::bastion::Site::describe(this);
}
fn call_bastion_site_address_notice<'a>(
    this: &capx_planner::bastion::Site<'a>,
    address: Option<&str>,
    holder: &capx_manifest::Object,
) {
    let _: Option<capx_planner::plan::Notice> = capx_planner::bastion::Site::address_notice(this, address, holder);
}
fn call_bastion_site_notices<'a>(this: &capx_planner::bastion::Site<'a>, cluster: &str) {
    let _: Vec<capx_planner::plan::Notice> = capx_planner::bastion::Site::notices(this, cluster);
}
const _: () = {
    const fn has<T: Clone + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::bastion::Site<'static>>()
};
fn match_bastion_strategy(it: capx_planner::bastion::Strategy) {
    use capx_planner::bastion::Strategy as It;
    match it {
        It::Cycle | It::Provider | It::Immutable | It::Unknown => {}
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::de::DeserializeOwned + std::fmt::Debug>() {}
    has::<capx_planner::bastion::Strategy>()
};
fn call_bastion_table_with_config(config: &serde_json::Value) {
    let _: Result<capx_planner::bastion::Table, capx_planner::bastion::ConfigError> =
        capx_planner::bastion::Table::with_config(config);
}
fn call_bastion_table_row(
    this: &capx_planner::bastion::Table,
    group: &str,
    kind: &str,
    observed: &dyn capx_planner::observed::Observed,
) {
    let _: Option<&capx_planner::bastion::Row> = capx_planner::bastion::Table::row(this, group, kind, observed);
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::bastion::Table>()
};
fn call_bastion_find<'a>(
    cluster: &capx_manifest::Object,
    observed: &dyn capx_planner::observed::Observed,
    table: &'a capx_planner::bastion::Table,
) {
    let _: Option<capx_planner::bastion::Site<'a>> = capx_planner::bastion::find(cluster, observed, table);
}
fn call_bastion_next_manual_step(
    site: &capx_planner::bastion::Site<'_>,
    now: jiff::Timestamp,
    patience: jiff::SignedDuration,
) {
    let _: capx_planner::bastion::Manual = capx_planner::bastion::next_manual_step(site, now, patience);
}
fn call_bastion_request_recreation(site: &capx_planner::bastion::Site<'_>) {
    let _: Result<capx_planner::plan::Action, capx_planner::bastion::NoRecreation> =
        capx_planner::bastion::request_recreation(site);
}
fn build_bundle_bundle(
    it: (
        Vec<capx_planner::rollout::Rollout>,
        Vec<capx_manifest::Document>,
        Vec<capx_manifest::Document>,
        Vec<capx_planner::finding::Finding>,
    ),
) -> capx_planner::bundle::Bundle {
    capx_planner::bundle::Bundle { rollouts: it.0, pass_through: it.1, unselected: it.2, findings: it.3 }
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::bundle::Bundle>()
};
fn build_bundle_bundle_options<'a>(
    it: (&'a str, Option<&'a str>, bool, Option<&'a str>, Option<&'a (dyn Fn(&capx_manifest::Object) -> bool + Sync)>),
) -> capx_planner::bundle::BundleOptions<'a> {
    capx_planner::bundle::BundleOptions {
        source: it.0,
        namespace: it.1,
        take_over: it.2,
        revision: it.3,
        selector: it.4,
    }
}
fn call_bundle_bundle_options_outline<'x>(
    this: &capx_planner::bundle::BundleOptions<'x>,
    object: &capx_manifest::Object,
) {
    let _: capx_planner::partition::Outline = capx_planner::bundle::BundleOptions::outline(this, object);
}
fn call_bundle_bundle_options_rollout<'x>(
    this: &capx_planner::bundle::BundleOptions<'x>,
    members: &[&capx_manifest::Document],
    class: Option<&capx_planner::rollout::Rollout>,
) {
    let _: capx_planner::rollout::Rollout = capx_planner::bundle::BundleOptions::rollout(this, members, class);
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync>() {}
    has::<capx_planner::bundle::BundleOptions<'static>>()
};
fn call_bundle_bundle(documents: &[capx_manifest::Document], options: &capx_planner::bundle::BundleOptions<'_>) {
    let _: capx_planner::bundle::Bundle = capx_planner::bundle::bundle(documents, options);
}
fn call_bundle_stamp_waves(rollouts: &mut [capx_planner::rollout::Rollout]) {
    let () = capx_planner::bundle::stamp_waves(rollouts);
}
const _: &str = capx_planner::capi::AUTOSCALER_MAX;
const _: &str = capx_planner::capi::AUTOSCALER_MIN;
const _: &str = capx_planner::capi::BOOTSTRAP;
const _: &str = capx_planner::capi::CLASS;
const _: &str = capx_planner::capi::CLONED_FROM;
const _: &str = capx_planner::capi::CLUSTER;
const _: &str = capx_planner::capi::CLUSTER_NAME;
const _: &str = capx_planner::capi::CONTROL_PLANE;
const _: &str = capx_planner::capi::CONTROL_PLANE_LABEL;
const _: &str = capx_planner::capi::CORE;
fn build_capi_condition<'a>(it: &'a serde_json::Value) -> capx_planner::capi::Condition<'a> {
    capx_planner::capi::Condition(it)
}
fn call_capi_condition_is_true<'a>(this: capx_planner::capi::Condition<'a>) {
    let _: bool = capx_planner::capi::Condition::is_true(this);
}
fn call_capi_condition_is_false<'a>(this: capx_planner::capi::Condition<'a>) {
    let _: bool = capx_planner::capi::Condition::is_false(this);
}
fn call_capi_condition_reason<'a>(this: capx_planner::capi::Condition<'a>) {
    let _: &'a str = capx_planner::capi::Condition::reason(this);
}
fn call_capi_condition_message<'a>(this: capx_planner::capi::Condition<'a>) {
    let _: Option<String> = capx_planner::capi::Condition::message(this);
}
fn call_capi_condition_since<'a>(this: capx_planner::capi::Condition<'a>) {
    let _: Option<jiff::Timestamp> = capx_planner::capi::Condition::since(this);
}
fn call_capi_condition_is_stale<'a>(this: capx_planner::capi::Condition<'a>, object: &capx_manifest::Object) {
    let _: bool = capx_planner::capi::Condition::is_stale(this, object);
}
const _: () = {
    const fn has<T: Clone + Copy + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::capi::Condition<'static>>()
};
const _: &str = capx_planner::capi::DELETE_MACHINE;
const _: [&str; 3] = capx_planner::capi::DEPENDENTS;
const _: &str = capx_planner::capi::DEPLOYMENT;
const _: &str = capx_planner::capi::DEPLOYMENT_NAME;
const _: &str = capx_planner::capi::HEALTH_CHECK;
const _: &str = capx_planner::capi::INFRASTRUCTURE;
const _: &str = capx_planner::capi::MACHINE;
const _: &str = capx_planner::capi::MACHINE_POOL;
const _: &str = capx_planner::capi::MACHINE_SET;
const _: &str = capx_planner::capi::PAUSED;
const _: &str = capx_planner::capi::POOL_NAME;
const _: &str = capx_planner::capi::REPLICAS_MANAGED_BY;
const _: &str = capx_planner::capi::SET_NAME;
const _: &str = capx_planner::capi::TOPOLOGY_DEPLOYMENT;
const _: &str = capx_planner::capi::TOPOLOGY_OWNED;
const _: &str = capx_planner::capi::TOPOLOGY_POOL;
fn call_capi_class_name_path(cluster: &capx_manifest::Object) {
    let _: Option<&'static str> = capx_planner::capi::class_name_path(cluster);
}
fn call_capi_class_of(cluster: &capx_manifest::Object, namespace: &str) {
    let _: Option<capx_manifest::Key> = capx_planner::capi::class_of(cluster, namespace);
}
fn call_capi_cluster_key(namespace: &str, name: &str) {
    let _: capx_manifest::Key = capx_planner::capi::cluster_key(namespace, name);
}
fn call_capi_cluster_name(object: &capx_manifest::Object) {
    let _: Option<&str> = capx_planner::capi::cluster_name(object);
}
fn call_capi_condition<'a>(object: &'a capx_manifest::Object, kind: &str) {
    let _: Option<capx_planner::capi::Condition<'a>> = capx_planner::capi::condition(object, kind);
}
fn call_capi_created(object: &capx_manifest::Object) {
    let _: Option<jiff::Timestamp> = capx_planner::capi::created(object);
}
fn call_capi_is_autoscaled(pool: &capx_manifest::Object) {
    let _: bool = capx_planner::capi::is_autoscaled(pool);
}
fn call_capi_is_dependent(key: &capx_manifest::Key) {
    let _: bool = capx_planner::capi::is_dependent(key);
}
fn call_capi_is_enabled(object: &capx_manifest::Object, annotation: &str) {
    let _: bool = capx_planner::capi::is_enabled(object, annotation);
}
fn call_capi_is_observed(object: &capx_manifest::Object) {
    let _: Option<bool> = capx_planner::capi::is_observed(object);
}
fn call_capi_is_paused(object: &capx_manifest::Object) {
    let _: bool = capx_planner::capi::is_paused(object);
}
fn call_capi_is_topology_owned(object: &capx_manifest::Object) {
    let _: bool = capx_planner::capi::is_topology_owned(object);
}
fn call_capi_owners<'a>(object: &'a capx_manifest::Object, kind: &'a str) {
    let _: Option<&'a str> = capx_planner::capi::owners(object, kind).next();
}
fn call_capi_time(object: &capx_manifest::Object, path: &str) {
    let _: Option<jiff::Timestamp> = capx_planner::capi::time(object, path);
}
fn read_check_layout<'a>(it: &capx_planner::check::Layout<'a>) {
    let _: &Vec<&'a capx_manifest::Document> = &it.documents;
    let _: &&'a str = &it.namespace;
    let _: &capx_planner::partition::Partition = &it.parts;
}
fn call_check_layout_of<'a>(documents: Vec<&'a capx_manifest::Document>, namespace: &'a str) {
    let _: capx_planner::check::Layout<'a> = capx_planner::check::Layout::of(documents, namespace);
}
fn call_check_layout_key<'a>(this: &capx_planner::check::Layout<'a>, index: usize) {
    let _: &capx_manifest::Key = capx_planner::check::Layout::key(this, index);
}
fn call_check_layout_get<'a>(this: &capx_planner::check::Layout<'a>, key: &capx_manifest::Key) {
    let _: Option<&'a capx_manifest::Document> = capx_planner::check::Layout::get(this, key);
}
fn call_check_layout_pick<'a>(this: &capx_planner::check::Layout<'a>, indices: &[usize]) {
    let _: Vec<&'a capx_manifest::Document> = capx_planner::check::Layout::pick(this, indices);
}
fn call_check_layout_validate<'a>(this: &capx_planner::check::Layout<'a>, group: &capx_planner::partition::Group) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::check::Layout::validate(this, group);
}
fn call_check_layout_namespace_of<'a, 'o>(
    this: &'o capx_planner::check::Layout<'a>,
    object: &'o capx_manifest::Object,
) {
    let _: &'o str = capx_planner::check::Layout::namespace_of(this, object);
}
fn call_check_layout_references<'a>(this: &capx_planner::check::Layout<'a>, object: &capx_manifest::Object) {
    let _: Vec<capx_planner::refs::Reference> = capx_planner::check::Layout::references(this, object);
}
fn call_check_layout_referent<'a>(this: &capx_planner::check::Layout<'a>, object: &capx_manifest::Object, slot: &str) {
    let _: Option<&'a capx_manifest::Document> = capx_planner::check::Layout::referent(this, object, slot);
}
fn call_check_layout_class_of<'a>(this: &capx_planner::check::Layout<'a>, cluster: &capx_manifest::Object) {
    let _: Option<&'a capx_manifest::Document> = capx_planner::check::Layout::class_of(this, cluster);
}
fn call_check_layout_of_kind<'a>(this: &capx_planner::check::Layout<'a>, kind: &'a str) {
    let _: Option<&'a capx_manifest::Document> = capx_planner::check::Layout::of_kind(this, kind).next();
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_planner::check::Layout<'static>>()
};
fn call_check_before_render(documents: &[capx_manifest::Document], namespace: &str) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::check::before_render(documents, namespace);
}
fn call_check_check(documents: &[capx_manifest::Document], namespace: &str) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::check::check(documents, namespace);
}
fn call_check_oversized(rollouts: &[capx_planner::rollout::Rollout], documents: &[capx_manifest::Document]) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::check::oversized(rollouts, documents);
}
fn read_cluster_built_config_digest(it: &capx_planner::cluster::built::ConfigDigest) {
    let _: &capx_planner::value::arguments::Orders = &it.arguments;
}
const _: &str = capx_planner::cluster::built::ConfigDigest::FIELD;
fn call_cluster_built_config_digest_of(config: &capx_manifest::Object) {
    let _: capx_planner::cluster::built::ConfigDigest = capx_planner::cluster::built::ConfigDigest::of(config);
}
const _: () = {
    const fn has<
        T: Clone + Default + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::built::ConfigDigest>()
};
fn call_cluster_built_before_in_place_edit(
    members: &capx_planner::cluster::members::Members<'_>,
    pool: &capx_manifest::Object,
) {
    let _: Option<capx_planner::plan::Notice> = capx_planner::cluster::built::before_in_place_edit(members, pool);
}
fn read_cluster_holder_build(it: &capx_planner::cluster::holder::Build) {
    let _: &Option<String> = &it.version;
    let _: &Option<capx_manifest::Key> = &it.infrastructure;
    let _: &Option<capx_manifest::Key> = &it.bootstrap;
}
fn call_cluster_holder_build_of(holder: &capx_manifest::Object, role: capx_planner::cluster::holder::Role) {
    let _: capx_planner::cluster::holder::Build = capx_planner::cluster::holder::Build::of(holder, role);
}
fn call_cluster_holder_build_runs(this: &capx_planner::cluster::holder::Build, version: Option<&str>) {
    let _: bool = capx_planner::cluster::holder::Build::runs(this, version);
}
fn call_cluster_holder_build_matches(
    this: &capx_planner::cluster::holder::Build,
    other: &capx_planner::cluster::holder::Build,
) {
    let _: bool = capx_planner::cluster::holder::Build::matches(this, other);
}
fn call_cluster_holder_build_field_changes(
    this: &capx_planner::cluster::holder::Build,
    new: &capx_planner::cluster::holder::Build,
) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::cluster::holder::Build::field_changes(this, new);
}
fn call_cluster_holder_build_changes(
    this: &capx_planner::cluster::holder::Build,
    new: &capx_planner::cluster::holder::Build,
    explain: impl FnMut(&capx_manifest::Key, &capx_manifest::Key) -> Vec<capx_planner::value::diff::Change>,
) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::cluster::holder::Build::changes(this, new, explain);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::cluster::holder::Build>()
};
const _: &str = capx_planner::cluster::holder::REPLICAS;
const _: [&str; 2] = capx_planner::cluster::holder::ROLLOUT_AFTER;
fn match_cluster_holder_role(it: capx_planner::cluster::holder::Role) {
    use capx_planner::cluster::holder::Role as It;
    match it {
        It::ControlPlane | It::Deployment | It::MachinePool => {}
    }
}
fn call_cluster_holder_role_of(object: &capx_manifest::Object) {
    let _: Option<capx_planner::cluster::holder::Role> = capx_planner::cluster::holder::Role::of(object);
}
fn call_cluster_holder_role_version_path(this: capx_planner::cluster::holder::Role) {
    let _: &'static str = capx_planner::cluster::holder::Role::version_path(this);
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::holder::Role>()
};
fn build_cluster_holder_rollout_mark(
    it: (jiff::Timestamp, Vec<capx_planner::value::diff::Change>),
) -> capx_planner::cluster::holder::RolloutMark {
    capx_planner::cluster::holder::RolloutMark { since: it.0, causes: it.1 }
}
fn call_cluster_holder_rollout_mark_new(since: jiff::Timestamp, causes: &[capx_planner::value::diff::Change]) {
    let _: capx_planner::cluster::holder::RolloutMark = capx_planner::cluster::holder::RolloutMark::new(since, causes);
}
fn call_cluster_holder_rollout_mark_of(holder: &capx_manifest::Object) {
    let _: Option<capx_planner::cluster::holder::RolloutMark> = capx_planner::cluster::holder::RolloutMark::of(holder);
}
fn call_cluster_holder_rollout_mark_put(
    this: &capx_planner::cluster::holder::RolloutMark,
    holder: &mut capx_manifest::Object,
) {
    let () = capx_planner::cluster::holder::RolloutMark::put(this, holder);
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::holder::RolloutMark>()
};
fn call_cluster_holder_control_plane_fields(kind: &str, spec: &serde_json::Value) {
    let _: std::collections::BTreeMap<String, serde_json::Value> =
        capx_planner::cluster::holder::control_plane_fields(kind, spec);
}
fn call_cluster_holder_fill_version(object: &mut capx_manifest::Object, cluster_version: Option<&str>) {
    let () = capx_planner::cluster::holder::fill_version(object, cluster_version);
}
fn call_cluster_holder_machine_paths(holder: &capx_manifest::Object, role: capx_planner::cluster::holder::Role) {
    let _: Vec<String> = capx_planner::cluster::holder::machine_paths(holder, role);
}
fn call_cluster_holder_replicas(holder: &capx_manifest::Object) {
    let _: Option<u32> = capx_planner::cluster::holder::replicas(holder);
}
fn call_cluster_holder_rollout_after(holder: &capx_manifest::Object) {
    let _: Option<jiff::Timestamp> = capx_planner::cluster::holder::rollout_after(holder);
}
fn call_cluster_holder_rollout_after_path(holder: &capx_manifest::Object) {
    let _: &'static str = capx_planner::cluster::holder::rollout_after_path(holder);
}
fn read_cluster_members_members<'a>(it: &capx_planner::cluster::members::Members<'a>) {
    let _: &&'a dyn capx_planner::observed::Observed = &it.observed;
    let _: &capx_manifest::Key = &it.cluster;
}
fn call_cluster_members_members_load<'a>(
    observed: &'a dyn capx_planner::observed::Observed,
    cluster: &capx_manifest::Key,
) {
    let _: capx_planner::cluster::members::Members<'a> =
        capx_planner::cluster::members::Members::load(observed, cluster);
}
fn call_cluster_members_members_of_kind<'a>(this: &capx_planner::cluster::members::Members<'a>, kind: &str) {
    let _: Vec<std::sync::Arc<capx_manifest::Object>> = capx_planner::cluster::members::Members::of_kind(this, kind);
}
fn call_cluster_members_members_pools<'a>(this: &capx_planner::cluster::members::Members<'a>) {
    let _: Vec<std::sync::Arc<capx_manifest::Object>> = capx_planner::cluster::members::Members::pools(this);
}
fn call_cluster_members_members_sets_of<'a>(
    this: &capx_planner::cluster::members::Members<'a>,
    holder: &capx_manifest::Object,
) {
    let _: Vec<&capx_manifest::Object> = capx_planner::cluster::members::Members::sets_of(this, holder);
}
fn call_cluster_members_members_set_of<'a>(
    this: &capx_planner::cluster::members::Members<'a>,
    machine: &capx_manifest::Object,
) {
    let _: Option<&capx_manifest::Object> = capx_planner::cluster::members::Members::set_of(this, machine);
}
fn call_cluster_members_members_machines_of<'a>(
    this: &capx_planner::cluster::members::Members<'a>,
    holder: &capx_manifest::Object,
    role: capx_planner::cluster::holder::Role,
) {
    let _: Vec<&capx_manifest::Object> = capx_planner::cluster::members::Members::machines_of(this, holder, role);
}
fn call_cluster_members_members_part<'a>(
    this: &capx_planner::cluster::members::Members<'a>,
    machine: &capx_manifest::Object,
    slot: &str,
    api_version: Option<&str>,
) {
    let _: Option<std::sync::Arc<capx_manifest::Object>> =
        capx_planner::cluster::members::Members::part(this, machine, slot, api_version);
}
fn call_cluster_members_members_cloned_from<'a>(
    this: &capx_planner::cluster::members::Members<'a>,
    machine: &capx_manifest::Object,
) {
    let _: Option<capx_manifest::Key> = capx_planner::cluster::members::Members::cloned_from(this, machine);
}
fn call_cluster_members_size_of_set(set: &capx_manifest::Object) {
    let _: i64 = capx_planner::cluster::members::size_of_set(set);
}
fn build_cluster_placement_placed<'a>(it: (Option<&'a str>, bool)) -> capx_planner::cluster::placement::Placed<'a> {
    capx_planner::cluster::placement::Placed { domain: it.0, outdated: it.1 }
}
const _: () = {
    const fn has<T: Clone + Copy + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::cluster::placement::Placed<'static>>()
};
fn build_cluster_placement_spread(
    it: (std::collections::BTreeMap<String, u32>, std::collections::BTreeMap<String, u32>),
) -> capx_planner::cluster::placement::Spread {
    capx_planner::cluster::placement::Spread { domains: it.0, gone: it.1 }
}
fn call_cluster_placement_spread_of<'a>(domains: &[String], placed: impl IntoIterator<Item = Option<&'a str>>) {
    let _: capx_planner::cluster::placement::Spread = capx_planner::cluster::placement::Spread::of(domains, placed);
}
fn call_cluster_placement_spread_is_skewed(this: &capx_planner::cluster::placement::Spread) {
    let _: bool = capx_planner::cluster::placement::Spread::is_skewed(this);
}
fn call_cluster_placement_spread_is_even(this: &capx_planner::cluster::placement::Spread) {
    let _: bool = capx_planner::cluster::placement::Spread::is_even(this);
}
fn call_cluster_placement_spread_avoidable_quorum_risk(this: &capx_planner::cluster::placement::Spread) {
    let _: Option<&str> = capx_planner::cluster::placement::Spread::avoidable_quorum_risk(this);
}
const _: () = {
    const fn has<
        T: Clone
            + Default
            + Eq
            + Ord
            + PartialEq
            + PartialOrd
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::cluster::placement::Spread>()
};
fn call_cluster_placement_domains(cluster: &capx_manifest::Object) {
    let _: Vec<String> = capx_planner::cluster::placement::domains(cluster);
}
fn call_cluster_placement_outcomes(
    domains: &[String],
    machines: &[capx_planner::cluster::placement::Placed<'_>],
    replicas: u32,
) {
    let _: std::collections::BTreeSet<capx_planner::cluster::placement::Spread> =
        capx_planner::cluster::placement::outcomes(domains, machines, replicas);
}
fn build_cluster_progress_machine(
    it: (String, Option<String>, Option<String>, Option<jiff::Timestamp>, bool, bool, bool, bool, bool, Option<String>),
) -> capx_planner::cluster::progress::Machine {
    capx_planner::cluster::progress::Machine {
        name: it.0,
        version: it.1,
        failure_domain: it.2,
        created: it.3,
        up_to_date: it.4,
        joined: it.5,
        ready: it.6,
        deleting: it.7,
        marked: it.8,
        message: it.9,
    }
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::progress::Machine>()
};
fn build_cluster_progress_progress(
    it: (
        capx_manifest::Key,
        capx_planner::cluster::holder::Role,
        Option<String>,
        Option<u32>,
        bool,
        Vec<capx_planner::cluster::progress::Machine>,
        Option<String>,
        bool,
        Option<jiff::Timestamp>,
    ),
) -> capx_planner::cluster::progress::Progress {
    capx_planner::cluster::progress::Progress {
        object: it.0,
        role: it.1,
        version: it.2,
        replicas: it.3,
        autoscaled: it.4,
        machines: it.5,
        pending: it.6,
        rolling: it.7,
        last_progress: it.8,
    }
}
fn call_cluster_progress_progress_of(
    members: &capx_planner::cluster::members::Members<'_>,
    holder: &capx_manifest::Object,
    role: capx_planner::cluster::holder::Role,
    now: jiff::Timestamp,
) {
    let _: capx_planner::cluster::progress::Progress =
        capx_planner::cluster::progress::Progress::of(members, holder, role, now);
}
fn call_cluster_progress_progress_is_done(this: &capx_planner::cluster::progress::Progress) {
    let _: bool = capx_planner::cluster::progress::Progress::is_done(this);
}
fn call_cluster_progress_progress_outdated(this: &capx_planner::cluster::progress::Progress) {
    let _: usize = capx_planner::cluster::progress::Progress::outdated(this);
}
fn call_cluster_progress_progress_deadline(
    this: &capx_planner::cluster::progress::Progress,
    patience: jiff::SignedDuration,
) {
    let _: Option<jiff::Timestamp> = capx_planner::cluster::progress::Progress::deadline(this, patience);
}
fn call_cluster_progress_progress_running_minors(this: &capx_planner::cluster::progress::Progress) {
    let _: Option<capx_planner::version::Minor> =
        capx_planner::cluster::progress::Progress::running_minors(this).next();
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::progress::Progress>()
};
fn call_cluster_progress_is_built_from(
    members: &capx_planner::cluster::members::Members<'_>,
    machine: &capx_manifest::Object,
    role: capx_planner::cluster::holder::Role,
    build: &capx_planner::cluster::holder::Build,
    restart: Option<jiff::Timestamp>,
) {
    let _: bool = capx_planner::cluster::progress::is_built_from(members, machine, role, build, restart);
}
fn match_cluster_rebalance_no_rebalance(it: capx_planner::cluster::rebalance::NoRebalance) {
    use capx_planner::cluster::rebalance::NoRebalance as It;
    match it {
        It::Busy(f0) => {
            let _: (String,) = (f0,);
        }
        It::Scheduled(f0) => {
            let _: (jiff::Timestamp,) = (f0,);
        }
        It::Even | It::NoDomains | It::UnknownPlacement | It::NoSurge | It::NoImprovement => {}
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_planner::cluster::rebalance::NoRebalance>()
};
fn build_cluster_rebalance_rebalance(
    it: (
        jiff::Timestamp,
        Vec<String>,
        capx_planner::cluster::placement::Spread,
        capx_planner::cluster::placement::Spread,
    ),
) -> capx_planner::cluster::rebalance::Rebalance {
    capx_planner::cluster::rebalance::Rebalance { after: it.0, machines: it.1, from: it.2, to: it.3 }
}
fn call_cluster_rebalance_rebalance_action(
    this: &capx_planner::cluster::rebalance::Rebalance,
    cluster: &capx_manifest::Object,
    control_plane: &std::sync::Arc<capx_manifest::Object>,
    progress: &capx_planner::cluster::progress::Progress,
) {
    let _: capx_planner::plan::Action =
        capx_planner::cluster::rebalance::Rebalance::action(this, cluster, control_plane, progress);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::cluster::rebalance::Rebalance>()
};
fn build_cluster_rebalance_record(it: (jiff::Timestamp, Option<String>)) -> capx_planner::cluster::rebalance::Record {
    capx_planner::cluster::rebalance::Record { after: it.0, unconfirmed: it.1 }
}
fn call_cluster_rebalance_record_of(control_plane: &capx_manifest::Object) {
    let _: Option<capx_planner::cluster::rebalance::Record> =
        capx_planner::cluster::rebalance::Record::of(control_plane);
}
fn call_cluster_rebalance_record_put(
    this: &capx_planner::cluster::rebalance::Record,
    patch: &mut capx_manifest::Object,
) {
    let () = capx_planner::cluster::rebalance::Record::put(this, patch);
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::rebalance::Record>()
};
fn call_cluster_rebalance_circumstances(
    cluster: &capx_manifest::Object,
    progress: &capx_planner::cluster::progress::Progress,
) {
    let _: String = capx_planner::cluster::rebalance::circumstances(cluster, progress);
}
fn call_cluster_rebalance_max_surge(control_plane: &capx_manifest::Object) {
    let _: usize = capx_planner::cluster::rebalance::max_surge(control_plane);
}
fn call_cluster_rebalance_propose(
    cluster: &capx_manifest::Object,
    control_plane: &capx_manifest::Object,
    progress: &capx_planner::cluster::progress::Progress,
    now: jiff::Timestamp,
) {
    let _: Result<capx_planner::cluster::rebalance::Rebalance, capx_planner::cluster::rebalance::NoRebalance> =
        capx_planner::cluster::rebalance::propose(cluster, control_plane, progress, now);
}
fn call_cluster_rebalance_spread(
    cluster: &capx_manifest::Object,
    progress: &capx_planner::cluster::progress::Progress,
) {
    let _: capx_planner::cluster::placement::Spread = capx_planner::cluster::rebalance::spread(cluster, progress);
}
fn build_cluster_survey_holder(
    it: (capx_planner::cluster::progress::Progress, Vec<capx_planner::value::diff::Change>, bool),
) -> capx_planner::cluster::survey::Holder {
    capx_planner::cluster::survey::Holder { progress: it.0, causes: it.1, stalled: it.2 }
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::survey::Holder>()
};
fn build_cluster_survey_survey(
    it: (
        Option<capx_planner::cluster::survey::Holder>,
        Vec<capx_planner::cluster::survey::Holder>,
        Option<capx_planner::cluster::placement::Spread>,
        Option<capx_planner::bastion::Bastion>,
        Vec<capx_planner::plan::Notice>,
    ),
) -> capx_planner::cluster::survey::Survey {
    capx_planner::cluster::survey::Survey {
        control_plane: it.0,
        pools: it.1,
        spread: it.2,
        bastion: it.3,
        notices: it.4,
    }
}
fn call_cluster_survey_survey_holders(this: &capx_planner::cluster::survey::Survey) {
    let _: Option<&capx_planner::cluster::survey::Holder> = capx_planner::cluster::survey::Survey::holders(this).next();
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::cluster::survey::Survey>()
};
fn call_cluster_survey_survey(
    cluster: &capx_manifest::Object,
    observed: &dyn capx_planner::observed::Observed,
    settings: &capx_planner::plan::Settings,
    now: jiff::Timestamp,
) {
    let _: capx_planner::cluster::survey::Survey =
        capx_planner::cluster::survey::survey(cluster, observed, settings, now);
}
fn call_cluster_survey_template_changes(
    old: &std::sync::Arc<capx_manifest::Object>,
    new: &std::sync::Arc<capx_manifest::Object>,
) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::cluster::survey::template_changes(old, new);
}
fn call_cluster_survey_zone_notices(
    cluster: &capx_manifest::Object,
    control_plane: &capx_manifest::Object,
    progress: &capx_planner::cluster::progress::Progress,
) {
    let _: Vec<capx_planner::plan::Notice> =
        capx_planner::cluster::survey::zone_notices(cluster, control_plane, progress);
}
fn call_collect_unused_copies(namespace: &str, observed: &dyn capx_planner::observed::Observed) {
    let _: Vec<std::sync::Arc<capx_manifest::Object>> = capx_planner::collect::unused_copies(namespace, observed);
}
fn call_copies_derived_names_insert(
    this: &mut capx_planner::copies::DerivedNames,
    template: &capx_manifest::Key,
    name_in_use: &str,
) {
    let () = capx_planner::copies::DerivedNames::insert(this, template, name_in_use);
}
fn call_copies_derived_names_is_empty(this: &capx_planner::copies::DerivedNames) {
    let _: bool = capx_planner::copies::DerivedNames::is_empty(this);
}
fn call_copies_derived_names_extend(
    this: &mut capx_planner::copies::DerivedNames,
    later: &capx_planner::copies::DerivedNames,
) {
    let () = capx_planner::copies::DerivedNames::extend(this, later);
}
fn call_copies_derived_names_rewrite(this: &capx_planner::copies::DerivedNames, object: &mut capx_manifest::Object) {
    let () = capx_planner::copies::DerivedNames::rewrite(this, object);
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::copies::DerivedNames>()
};
fn call_copies_class_hash(class: &capx_manifest::Object, objects: &[capx_manifest::Object]) {
    let _: String = capx_planner::copies::class_hash(class, objects);
}
fn call_copies_copy_name(kind: &str, name: &str, hash: &str) {
    let _: String = capx_planner::copies::copy_name(kind, name, hash);
}
fn call_copies_hashes(copy: &capx_manifest::Object) {
    let _: Option<&str> = capx_planner::copies::hashes(copy).next();
}
fn call_copies_possible_hashes(
    stated: &capx_manifest::Object,
    objects: &[capx_manifest::Object],
    copy: &capx_manifest::Object,
) {
    let _: Vec<String> = capx_planner::copies::possible_hashes(stated, objects, copy);
}
fn call_copies_source_name(copy: &capx_manifest::Object) {
    let _: &str = capx_planner::copies::source_name(copy);
}
fn call_copies_spec_hash(template: &capx_manifest::Object) {
    let _: String = capx_planner::copies::spec_hash(template);
}
fn call_copies_stamped(original: &capx_manifest::Object, name: &str, hash: &str) {
    let _: capx_manifest::Object = capx_planner::copies::stamped(original, name, hash);
}
fn match_finding_code(it: capx_planner::finding::Code) {
    use capx_planner::finding::Code as It;
    match it {
        It::DuplicateObject
        | It::NumericVersion
        | It::VersionConflict
        | It::VersionSkew
        | It::PinnedMinor
        | It::InvalidAnnotation
        | It::ForeignObject
        | It::RolloutTooLarge
        | It::IgnoredPatch
        | It::DanglingReference
        | It::UnusedTemplate
        | It::NoCluster
        | It::ImageVersion
        | It::AutoscaledReplicas
        | It::EvenEtcd
        | It::VariableInHash
        | It::SopsInHash
        | It::IgnoredSetting
        | It::NonNumericReplicas => {}
    }
}
const _: () = {
    const fn has<
        T: Clone
            + Copy
            + Eq
            + Ord
            + PartialEq
            + PartialOrd
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::finding::Code>()
};
fn build_finding_finding(
    it: (
        capx_planner::finding::Severity,
        capx_planner::finding::Code,
        String,
        usize,
        capx_manifest::Key,
        String,
        String,
    ),
) -> capx_planner::finding::Finding {
    capx_planner::finding::Finding {
        severity: it.0,
        code: it.1,
        file: it.2,
        line: it.3,
        object: it.4,
        message: it.5,
        fix: it.6,
    }
}
fn call_finding_finding_error(
    code: capx_planner::finding::Code,
    document: &capx_manifest::Document,
    field: &str,
    message: String,
    fix: String,
) {
    let _: capx_planner::finding::Finding = capx_planner::finding::Finding::error(code, document, field, message, fix);
}
fn call_finding_finding_warning(
    code: capx_planner::finding::Code,
    document: &capx_manifest::Document,
    field: &str,
    message: String,
    fix: String,
) {
    let _: capx_planner::finding::Finding =
        capx_planner::finding::Finding::warning(code, document, field, message, fix);
}
fn call_finding_finding_is_error(this: &capx_planner::finding::Finding) {
    let _: bool = capx_planner::finding::Finding::is_error(this);
}
const _: () = {
    const fn has<
        T: Clone
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::finding::Finding>()
};
fn match_finding_severity(it: capx_planner::finding::Severity) {
    use capx_planner::finding::Severity as It;
    match it {
        It::Error | It::Warning => {}
    }
}
const _: () = {
    const fn has<
        T: Clone
            + Copy
            + Eq
            + Ord
            + PartialEq
            + PartialOrd
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::finding::Severity>()
};
fn match_fleet_fleet_wait(it: capx_planner::fleet::FleetWait) {
    use capx_planner::fleet::FleetWait as It;
    match it {
        It::EarlierWave { wave, clusters } => {
            let _: (i64, Vec<String>) = (wave, clusters);
        }
        It::WaveNotArrived { wave } => {
            let _: (i64,) = (wave,);
        }
        It::RollingLimit { limit, clusters } => {
            let _: (usize, Vec<String>) = (limit, clusters);
        }
    }
}
const _: () = {
    const fn has<
        T: Clone
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::fleet::FleetWait>()
};
fn build_fleet_peer(
    it: (capx_manifest::Key, String, i64, Vec<capx_planner::rollout::WaveStamp>, Option<capx_planner::plan::Activity>),
) -> capx_planner::fleet::Peer {
    capx_planner::fleet::Peer { key: it.0, source: it.1, wave: it.2, waves: it.3, activity: it.4 }
}
fn call_fleet_peer_of(rollout: &capx_planner::rollout::Rollout) {
    let _: capx_planner::fleet::Peer = capx_planner::fleet::Peer::of(rollout);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::fleet::Peer>()
};
fn call_fleet_wait<'a>(
    cluster: &capx_planner::fleet::Peer,
    fleet: impl Iterator<Item = &'a capx_planner::fleet::Peer> + Clone,
    limit: Option<usize>,
) {
    let _: Option<capx_planner::fleet::FleetWait> = capx_planner::fleet::wait(cluster, fleet, limit);
}
fn call_forecast_forecast(
    rollouts: &[capx_planner::rollout::Rollout],
    observed: &dyn capx_planner::observed::Observed,
    settings: &capx_planner::plan::Settings,
    now: jiff::Timestamp,
) {
    let _: Vec<capx_planner::plan::Plan> = capx_planner::forecast::forecast(rollouts, observed, settings, now);
}
fn call_forecast_settle(
    base: &[capx_planner::rollout::Rollout],
    settings: &capx_planner::plan::Settings,
    now: jiff::Timestamp,
) {
    let _: capx_planner::snapshot::Snapshot = capx_planner::forecast::settle(base, settings, now);
}
const _: &str = capx_planner::keys::ALLOW_DELETE;
const _: &str = capx_planner::keys::APPLIED_HASH;
const _: &str = capx_planner::keys::BASTION_CYCLE;
const _: &str = capx_planner::keys::BASTION_HASH;
const _: [&str; 12] = capx_planner::keys::BOOKKEEPING;
const _: &str = capx_planner::keys::EQUIVALENT_HASHES;
const _: &str = capx_planner::keys::EXISTED;
const _: &str = capx_planner::keys::MANAGER;
const _: &str = capx_planner::keys::ORDER;
const _: &str = capx_planner::keys::POOL_CONCURRENCY;
const _: &str = capx_planner::keys::REBALANCE;
const _: &str = capx_planner::keys::REBALANCED;
const _: &str = capx_planner::keys::RECREATE;
const _: &str = capx_planner::keys::RESUMED;
const _: &str = capx_planner::keys::RESUMED_ANY;
const _: &str = capx_planner::keys::REVISION;
const _: &str = capx_planner::keys::ROLLOUT;
const _: &str = capx_planner::keys::SOURCE;
const _: &str = capx_planner::keys::SOURCE_NAME;
const _: &str = capx_planner::keys::SPEC_HASH;
const _: &str = capx_planner::keys::STALL_AFTER;
const _: &str = capx_planner::keys::SUSPENDED;
const _: &str = capx_planner::keys::TEMPLATES;
const _: &str = capx_planner::keys::URGENT;
const _: &str = capx_planner::keys::VERSION;
const _: &str = capx_planner::keys::WAVE;
struct OwnObserved;
impl capx_planner::observed::Observed for OwnObserved {
    fn get(&self, _: &capx_manifest::Key, _: Option<&str>) -> Option<std::sync::Arc<capx_manifest::Object>> {
        unreachable!()
    }
    fn select(
        &self,
        _: &str,
        _: &str,
        _: &capx_planner::observed::Selector,
    ) -> Vec<std::sync::Arc<capx_manifest::Object>> {
        unreachable!()
    }
    fn visit(
        &self,
        _: &str,
        _: &str,
        _: &capx_planner::observed::Selector,
        _: &mut dyn FnMut(&std::sync::Arc<capx_manifest::Object>),
    ) {
        unreachable!()
    }
    fn versions(&self, _: &str, _: &str) -> Option<Vec<String>> {
        unreachable!()
    }
    fn kinds(&self, _: &str) -> Vec<String> {
        unreachable!()
    }
    fn preview(&self, _: &capx_planner::observed::Trial) -> Option<capx_planner::observed::Preview> {
        unreachable!()
    }
}
fn alias_observed_preview(
    it: capx_planner::observed::Preview,
) -> Result<std::sync::Arc<capx_manifest::Object>, String> {
    it
}
fn match_observed_selector(it: capx_planner::observed::Selector) {
    use capx_planner::observed::Selector as It;
    match it {
        It::Namespace(f0) => {
            let _: (String,) = (f0,);
        }
        It::Cluster { namespace, name } => {
            let _: (String, String) = (namespace, name);
        }
        It::Class { namespace, name } => {
            let _: (String, String) = (namespace, name);
        }
        It::All => {}
    }
}
fn call_observed_selector_cluster(cluster: &capx_manifest::Key) {
    let _: capx_planner::observed::Selector = capx_planner::observed::Selector::cluster(cluster);
}
fn call_observed_selector_class(class: &capx_manifest::Key) {
    let _: capx_planner::observed::Selector = capx_planner::observed::Selector::class(class);
}
fn call_observed_selector_narrowest(object: &capx_manifest::Object) {
    let _: Option<capx_planner::observed::Selector> = capx_planner::observed::Selector::narrowest(object);
}
const _: () = {
    const fn has<T: Clone + Eq + Ord + PartialEq + PartialOrd + Send + Sync + std::fmt::Debug + std::hash::Hash>() {}
    has::<capx_planner::observed::Selector>()
};
fn build_observed_trial(it: (capx_manifest::Object, bool, String)) -> capx_planner::observed::Trial {
    capx_planner::observed::Trial { manifest: it.0, is_update: it.1, id: it.2 }
}
fn call_observed_trial_new(manifest: &capx_manifest::Object, live: Option<&capx_manifest::Object>) {
    let _: capx_planner::observed::Trial = capx_planner::observed::Trial::new(manifest, live);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::observed::Trial>()
};
fn build_partition_group(it: (usize, Vec<usize>, Option<usize>)) -> capx_planner::partition::Group {
    capx_planner::partition::Group { subject: it.0, members: it.1, class: it.2 }
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::partition::Group>()
};
fn read_partition_outline(it: &capx_planner::partition::Outline) {
    let _: &capx_manifest::Key = &it.key;
    let _: &bool = &it.selected;
}
fn call_partition_outline_of(object: &capx_manifest::Object, namespace: &str) {
    let _: capx_planner::partition::Outline = capx_planner::partition::Outline::of(object, namespace);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::partition::Outline>()
};
fn build_partition_partition(
    it: (Vec<capx_planner::partition::Group>, Vec<usize>, Vec<usize>),
) -> capx_planner::partition::Partition {
    capx_planner::partition::Partition { groups: it.0, pass_through: it.1, unselected: it.2 }
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::partition::Partition>()
};
fn call_partition_may_be_held(key: &capx_manifest::Key) {
    let _: bool = capx_planner::partition::may_be_held(key);
}
fn call_partition_partition(outlines: &[&capx_planner::partition::Outline]) {
    let _: capx_planner::partition::Partition = capx_planner::partition::partition(outlines);
}
fn match_plan_action(it: capx_planner::plan::Action) {
    use capx_planner::plan::Action as It;
    match it {
        It::Apply { manifest, live } => {
            let _: (capx_manifest::Object, Option<std::sync::Arc<capx_manifest::Object>>) = (manifest, live);
        }
        It::Patch { live, patch } => {
            let _: (std::sync::Arc<capx_manifest::Object>, serde_json::Value) = (live, patch);
        }
        It::Delete { live } => {
            let _: (std::sync::Arc<capx_manifest::Object>,) = (live,);
        }
    }
}
fn call_plan_action_basis(this: &capx_planner::plan::Action) {
    let _: Option<&capx_manifest::Object> = capx_planner::plan::Action::basis(this);
}
fn call_plan_action_target(this: &capx_planner::plan::Action) {
    let _: &capx_manifest::Object = capx_planner::plan::Action::target(this);
}
fn call_plan_action_key(this: &capx_planner::plan::Action) {
    let _: capx_manifest::Key = capx_planner::plan::Action::key(this);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::plan::Action>()
};
fn match_plan_activity(it: capx_planner::plan::Activity) {
    use capx_planner::plan::Activity as It;
    match it {
        It::Idle | It::Pending | It::Rolling => {}
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Eq + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::plan::Activity>()
};
fn match_plan_certainty(it: capx_planner::plan::Certainty) {
    use capx_planner::plan::Certainty as It;
    match it {
        It::Exact | It::AtLeast | It::Unknown => {}
    }
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::plan::Certainty>()
};
fn build_plan_context<'a>(
    it: (
        &'a dyn capx_planner::observed::Observed,
        &'a capx_planner::plan::Settings,
        jiff::Timestamp,
        Option<&'a capx_planner::fleet::FleetWait>,
    ),
) -> capx_planner::plan::Context<'a> {
    capx_planner::plan::Context { observed: it.0, settings: it.1, now: it.2, turn: it.3 }
}
const _: () = {
    const fn has<T: Clone + Copy>() {}
    has::<capx_planner::plan::Context<'static>>()
};
fn build_plan_count(it: (u32, capx_planner::plan::Certainty)) -> capx_planner::plan::Count {
    capx_planner::plan::Count { count: it.0, certainty: it.1 }
}
const _: capx_planner::plan::Count = capx_planner::plan::Count::UNKNOWN;
fn call_plan_count_exact(count: u32) {
    let _: capx_planner::plan::Count = capx_planner::plan::Count::exact(count);
}
fn call_plan_count_at_least(count: u32) {
    let _: capx_planner::plan::Count = capx_planner::plan::Count::at_least(count);
}
const _: () = {
    const fn has<
        T: Clone
            + Copy
            + Eq
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::plan::Count>()
};
fn build_plan_notice(
    kind: capx_planner::plan::NoticeKind,
    object: capx_manifest::Key,
    text: String,
) -> [capx_planner::plan::Notice; 2] {
    [
        capx_planner::plan::Notice { kind, object: object.clone(), message: text.clone(), fix: text.clone() },
        capx_planner::plan::Notice::new(kind, object, text.clone(), text),
    ]
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + std::fmt::Debug + std::fmt::Display + serde::Serialize + serde::de::DeserializeOwned,
    >() {
    }
    has::<capx_planner::plan::Notice>()
};
fn match_plan_notice_kind(it: capx_planner::plan::NoticeKind) {
    use capx_planner::plan::NoticeKind as It;
    match it {
        It::NoEffect
        | It::Drift
        | It::OutdatedMachines
        | It::OutdatedBastion
        | It::BastionOff
        | It::AddressChanges
        | It::PinnedMinor
        | It::ZoneSkew
        | It::ZoneGone
        | It::QuorumRisk
        | It::NotRebalanced
        | It::Leftover => {}
    }
}
fn call_plan_notice_kind_is_passing(this: capx_planner::plan::NoticeKind) {
    let _: bool = capx_planner::plan::NoticeKind::is_passing(this);
}
fn call_plan_notice_kind_is_outdated(this: capx_planner::plan::NoticeKind) {
    let _: bool = capx_planner::plan::NoticeKind::is_outdated(this);
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::plan::NoticeKind>()
};
fn build_plan_plan(
    it: (
        capx_planner::plan::State,
        String,
        Vec<capx_planner::plan::Step>,
        Vec<capx_planner::plan::Action>,
        Vec<capx_planner::plan::Refusal>,
        Vec<capx_planner::plan::Notice>,
        Option<jiff::Timestamp>,
        capx_planner::plan::Activity,
        bool,
        Option<String>,
        Option<String>,
    ),
) -> capx_planner::plan::Plan {
    capx_planner::plan::Plan {
        state: it.0,
        message: it.1,
        steps: it.2,
        actions: it.3,
        refusals: it.4,
        notices: it.5,
        recheck_at: it.6,
        activity: it.7,
        needs_turn: it.8,
        resume_token: it.9,
        cluster_uid: it.10,
    }
}
const _: () = {
    const fn has<T: Clone + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::plan::Plan>()
};
fn build_plan_refusal(
    kind: capx_planner::plan::RefusalKind,
    object: capx_manifest::Key,
    text: String,
) -> [capx_planner::plan::Refusal; 2] {
    [
        capx_planner::plan::Refusal { kind, object: object.clone(), message: text.clone(), fix: text.clone() },
        capx_planner::plan::Refusal::new(kind, object, text.clone(), text),
    ]
}
const _: () = {
    const fn has<
        T: Clone + PartialEq + std::fmt::Debug + std::fmt::Display + serde::Serialize + serde::de::DeserializeOwned,
    >() {
    }
    has::<capx_planner::plan::Refusal>()
};
fn match_plan_refusal_kind(it: capx_planner::plan::RefusalKind) {
    use capx_planner::plan::RefusalKind as It;
    match it {
        It::Invalid
        | It::OtherSource
        | It::KindNotServed
        | It::MissingReference
        | It::SwappedReference
        | It::SkippedMinor
        | It::Downgrade
        | It::VersionSkew
        | It::PinnedMinor
        | It::ImmutableBastion
        | It::Server => {}
    }
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::plan::RefusalKind>()
};
fn match_plan_retirement(it: capx_planner::plan::Retirement) {
    use capx_planner::plan::Retirement as It;
    match it {
        It::Delete(f0) => {
            let _: (std::sync::Arc<capx_manifest::Object>,) = (f0,);
        }
        It::Keep => {}
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::plan::Retirement>()
};
fn build_plan_settings(
    it: (jiff::SignedDuration, capx_planner::bastion::Table, bool, bool),
) -> capx_planner::plan::Settings {
    capx_planner::plan::Settings { stall_after: it.0, bastions: it.1, resume: it.2, prune: it.3 }
}
fn call_plan_settings_patience(this: &capx_planner::plan::Settings, cluster: &capx_manifest::Object) {
    let _: jiff::SignedDuration = capx_planner::plan::Settings::patience(this, cluster);
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::plan::Settings>()
};
fn match_plan_state(it: capx_planner::plan::State) {
    use capx_planner::plan::State as It;
    match it {
        It::Ready
        | It::Progressing
        | It::Waiting
        | It::Outdated
        | It::Suspended
        | It::Paused
        | It::Deleting
        | It::NeedsResume
        | It::Vanished
        | It::Refused
        | It::Stalled => {}
    }
}
const _: [capx_planner::plan::State; 11] = capx_planner::plan::State::ALL;
fn call_plan_state_is_stalled(this: capx_planner::plan::State) {
    let _: bool = capx_planner::plan::State::is_stalled(this);
}
fn call_plan_state_is_reconciling(this: capx_planner::plan::State) {
    let _: bool = capx_planner::plan::State::is_reconciling(this);
}
const _: () = {
    const fn has<
        T: Clone
            + Copy
            + Eq
            + Ord
            + PartialEq
            + PartialOrd
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::plan::State>()
};
fn build_plan_step(
    it: (
        capx_planner::plan::StepKind,
        capx_manifest::Key,
        capx_planner::plan::StepStatus,
        Option<capx_planner::plan::Count>,
        Vec<capx_planner::value::diff::Change>,
        Option<capx_planner::cluster::placement::Spread>,
    ),
) -> capx_planner::plan::Step {
    capx_planner::plan::Step { kind: it.0, object: it.1, status: it.2, machines: it.3, changes: it.4, placement: it.5 }
}
fn call_plan_step_new(
    kind: capx_planner::plan::StepKind,
    object: capx_manifest::Key,
    status: capx_planner::plan::StepStatus,
) {
    let _: capx_planner::plan::Step = capx_planner::plan::Step::new(kind, object, status);
}
fn call_plan_step_with_changes(this: capx_planner::plan::Step, changes: Vec<capx_planner::value::diff::Change>) {
    let _: capx_planner::plan::Step = capx_planner::plan::Step::with_changes(this, changes);
}
fn call_plan_step_with_machines(this: capx_planner::plan::Step, machines: capx_planner::plan::Count) {
    let _: capx_planner::plan::Step = capx_planner::plan::Step::with_machines(this, machines);
}
const _: () = {
    const fn has<
        T: Clone
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::plan::Step>()
};
fn match_plan_step_kind(it: capx_planner::plan::StepKind) {
    use capx_planner::plan::StepKind as It;
    match it {
        It::Create
        | It::Adopt
        | It::Update
        | It::RevertDrift
        | It::ReplaceMachines
        | It::Rebalance
        | It::FreeControlPlane
        | It::CreateBastion
        | It::RecreateBastion
        | It::RemoveBastion
        | It::Delete
        | It::Settle => {}
    }
}
fn call_plan_step_kind_is_disruptive(this: capx_planner::plan::StepKind) {
    let _: bool = capx_planner::plan::StepKind::is_disruptive(this);
}
const _: () = {
    const fn has<
        T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::plan::StepKind>()
};
fn match_plan_step_status(it: capx_planner::plan::StepStatus) {
    use capx_planner::plan::StepStatus as It;
    match it {
        It::Waiting { wait } => {
            let _: (capx_planner::plan::Wait,) = (wait,);
        }
        It::Running { message } => {
            let _: (String,) = (message,);
        }
        It::Stalled { message } => {
            let _: (String,) = (message,);
        }
        It::Ready => {}
    }
}
fn call_plan_step_status_held_by(wait: Option<capx_planner::plan::Wait>) {
    let _: capx_planner::plan::StepStatus = capx_planner::plan::StepStatus::held_by(wait);
}
fn call_plan_step_status_is_pending(this: &capx_planner::plan::StepStatus) {
    let _: bool = capx_planner::plan::StepStatus::is_pending(this);
}
const _: () = {
    const fn has<
        T: Clone
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::plan::StepStatus>()
};
fn match_plan_wait(it: capx_planner::plan::Wait) {
    use capx_planner::plan::Wait as It;
    match it {
        It::Pools { pools } => {
            let _: (Vec<String>,) = (pools,);
        }
        It::Class { class } => {
            let _: (String,) = (class,);
        }
        It::Clusters { clusters } => {
            let _: (Vec<String>,) = (clusters,);
        }
        It::Fleet { fleet } => {
            let _: (capx_planner::fleet::FleetWait,) = (fleet,);
        }
        It::ControlPlane | It::VersionSkew | It::RestOfRollout | It::Resume | It::Unpause | It::Fix => {}
    }
}
fn call_plan_wait_yields_to_urgent(this: &capx_planner::plan::Wait) {
    let _: bool = capx_planner::plan::Wait::yields_to_urgent(this);
}
const _: () = {
    const fn has<
        T: Clone
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::plan::Wait>()
};
fn call_plan_deletes_on_removal(
    rollout: &capx_planner::rollout::Rollout,
    observed: &dyn capx_planner::observed::Observed,
) {
    let _: Option<std::sync::Arc<capx_manifest::Object>> = capx_planner::plan::deletes_on_removal(rollout, observed);
}
fn call_plan_engine_objects(rollout: &capx_planner::rollout::Rollout, observed: &dyn capx_planner::observed::Observed) {
    let _: Vec<std::sync::Arc<capx_manifest::Object>> = capx_planner::plan::engine_objects(rollout, observed);
}
fn call_plan_list_names(names: &[impl AsRef<str>]) {
    let _: String = capx_planner::plan::list_names(names);
}
fn call_plan_plan(rollout: &capx_planner::rollout::Rollout, context: capx_planner::plan::Context<'_>) {
    let _: capx_planner::plan::Plan = capx_planner::plan::plan(rollout, context);
}
fn call_plan_prepare(stated: &capx_manifest::Object, namespace: &str) {
    let _: capx_manifest::Object = capx_planner::plan::prepare(stated, namespace);
}
fn call_plan_retire(rollout: &capx_planner::rollout::Rollout, observed: &dyn capx_planner::observed::Observed) {
    let _: capx_planner::plan::Retirement = capx_planner::plan::retire(rollout, observed);
}
fn call_protect_annotations(object: &capx_manifest::Object) {
    let _: [(&'static str, String); 4] = capx_planner::protect::annotations(object);
}
fn call_protect_carry(manifest: &mut capx_manifest::Object, live: &capx_manifest::Object) {
    let () = capx_planner::protect::carry(manifest, live);
}
fn call_protect_is_tracked(live: &capx_manifest::Object) {
    let _: bool = capx_planner::protect::is_tracked(live);
}
fn call_protect_mark(object: &mut capx_manifest::Object) {
    let () = capx_planner::protect::mark(object);
}
fn call_protect_patch(live: &capx_manifest::Object) {
    let _: Option<serde_json::Value> = capx_planner::protect::patch(live);
}
fn call_protect_strip_tracking(manifest: &mut capx_manifest::Object) {
    let () = capx_planner::protect::strip_tracking(manifest);
}
const _: [&str; 2] = capx_planner::providers::ARGUMENT_LISTS;
fn build_providers_control_plane(
    it: (
        &'static str,
        &'static [&'static str],
        &'static [&'static str],
        Option<(&'static str, &'static [&'static str])>,
        Option<(&'static str, &'static str)>,
        bool,
    ),
) -> capx_planner::providers::ControlPlane {
    capx_planner::providers::ControlPlane {
        kind: it.0,
        machine_fields: it.1,
        harmless: it.2,
        upgrades_in_place: it.3,
        on_delete: it.4,
        places_like_kubeadm: it.5,
    }
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_planner::providers::ControlPlane>()
};
const _: [(&str, &str); 2] = capx_planner::providers::KUBEADM_DEFAULTS;
const _: [capx_planner::providers::NestedTemplate; 1] = capx_planner::providers::NESTED_TEMPLATES;
fn build_providers_nested_template(
    it: (&'static str, &'static str, &'static str),
) -> capx_planner::providers::NestedTemplate {
    capx_planner::providers::NestedTemplate { holder: it.0, pointer: it.1, kind: it.2 }
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_planner::providers::NestedTemplate>()
};
const _: [&str; 13] = capx_planner::providers::SECRET_KEYS;
fn call_providers_control_plane(kind: &str) {
    let _: &'static capx_planner::providers::ControlPlane = capx_planner::providers::control_plane(kind);
}
fn call_providers_derived_suffix(kind: &str) {
    let _: Option<&'static str> = capx_planner::providers::derived_suffix(kind);
}
fn call_providers_generated_fields(kind: &str) {
    let _: Option<&'static str> = capx_planner::providers::generated_fields(kind).next();
}
const _: &str = capx_planner::refs::BOOTSTRAP;
const _: &str = capx_planner::refs::CLASS_CONTROL_PLANE;
const _: &str = capx_planner::refs::CLASS_CONTROL_PLANE_MACHINES;
const _: &str = capx_planner::refs::INFRASTRUCTURE;
fn build_refs_reference(
    it: (capx_planner::refs::Target, capx_manifest::Key, String, String),
) -> capx_planner::refs::Reference {
    capx_planner::refs::Reference { target: it.0, key: it.1, pointer: it.2, slot: it.3 }
}
fn call_refs_reference_field(this: &capx_planner::refs::Reference) {
    let _: String = capx_planner::refs::Reference::field(this);
}
fn call_refs_reference_point_at(this: &capx_planner::refs::Reference, holder: &mut capx_manifest::Object, name: &str) {
    let () = capx_planner::refs::Reference::point_at(this, holder, name);
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::refs::Reference>()
};
fn match_refs_target(it: capx_planner::refs::Target) {
    use capx_planner::refs::Target as It;
    match it {
        It::Template | It::ControlPlane | It::InfrastructureCluster | It::PoolReferent | It::FixedTemplate => {}
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::refs::Target>()
};
fn call_refs_anything_referenced(value: &serde_json::Value, namespace: &str, found: &mut Vec<capx_manifest::Key>) {
    let () = capx_planner::refs::anything_referenced(value, namespace, found);
}
fn call_refs_control_plane_of(cluster: &capx_manifest::Object) {
    let _: Option<capx_manifest::Key> = capx_planner::refs::control_plane_of(cluster);
}
fn call_refs_is_control_plane(object: &capx_manifest::Object) {
    let _: bool = capx_planner::refs::is_control_plane(object);
}
fn call_refs_key_of(reference: &serde_json::Value, namespace: &str) {
    let _: Option<capx_manifest::Key> = capx_planner::refs::key_of(reference, namespace);
}
fn call_refs_references(object: &capx_manifest::Object, namespace: &str) {
    let _: Vec<capx_planner::refs::Reference> = capx_planner::refs::references(object, namespace);
}
fn call_refs_referent(object: &capx_manifest::Object, slot: &str) {
    let _: Option<capx_manifest::Key> = capx_planner::refs::referent(object, slot);
}
fn call_refs_secrets_named(value: &serde_json::Value, found: &mut std::collections::HashSet<String>) {
    let () = capx_planner::refs::secrets_named(value, found);
}
fn call_refs_worker_slot(list: &str, class: &str, part: &str) {
    let _: String = capx_planner::refs::worker_slot(list, class, part);
}
fn call_render_render(objects: Vec<capx_manifest::Object>, namespace: &str) {
    let _: Vec<capx_manifest::Object> = capx_planner::render::render(objects, namespace);
}
fn build_report_entry(
    it: (
        capx_manifest::Key,
        capx_planner::report::Fate,
        Option<String>,
        Vec<capx_planner::report::PlannedStep>,
        Vec<capx_planner::report::Located<capx_planner::plan::NoticeKind>>,
        Vec<capx_planner::report::Located<capx_planner::plan::RefusalKind>>,
        Vec<capx_manifest::Key>,
    ),
) -> capx_planner::report::Entry {
    capx_planner::report::Entry {
        key: it.0,
        fate: it.1,
        held: it.2,
        steps: it.3,
        notices: it.4,
        refusals: it.5,
        reaches: it.6,
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::Entry>()
};
fn match_report_fate(it: capx_planner::report::Fate) {
    use capx_planner::report::Fate as It;
    match it {
        It::Unchanged | It::Created | It::Changed | It::Refused | It::Orphaned | It::Deleted | It::LeftBehind => {}
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Eq + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::Fate>()
};
fn build_report_located<Kind>(
    it: (Kind, capx_manifest::Key, String, String, Option<String>, Option<usize>),
) -> capx_planner::report::Located<Kind> {
    capx_planner::report::Located { kind: it.0, object: it.1, message: it.2, fix: it.3, file: it.4, line: it.5 }
}
fn from_report_located(
    it: capx_planner::finding::Finding,
) -> capx_planner::report::Located<capx_planner::plan::RefusalKind> {
    it.into()
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::Located<u8>>()
};
fn build_report_options<'a>(
    it: (
        &'a str,
        &'a (dyn Fn(&capx_manifest::Object) -> bool + Sync),
        &'a capx_planner::plan::Settings,
        jiff::Timestamp,
        &'a capx_planner::variables::Secrets,
    ),
) -> capx_planner::report::Options<'a> {
    capx_planner::report::Options { namespace: it.0, selector: it.1, settings: it.2, now: it.3, secrets: it.4 }
}
const _: () = {
    const fn has<T: Clone + Copy + Send + Sync>() {}
    has::<capx_planner::report::Options<'static>>()
};
fn build_report_pass_through(
    it: (capx_manifest::Key, capx_planner::report::Fate, bool),
) -> capx_planner::report::PassThrough {
    capx_planner::report::PassThrough { object: it.0, fate: it.1, may_replace_machines: it.2 }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::PassThrough>()
};
fn build_report_planned_step(
    it: (
        capx_planner::plan::StepKind,
        capx_manifest::Key,
        String,
        bool,
        Option<capx_planner::plan::Count>,
        Option<capx_planner::plan::Wait>,
        Vec<capx_planner::value::diff::Change>,
        Option<capx_planner::cluster::placement::Spread>,
    ),
) -> capx_planner::report::PlannedStep {
    capx_planner::report::PlannedStep {
        kind: it.0,
        object: it.1,
        description: it.2,
        possible: it.3,
        machines: it.4,
        wait: it.5,
        changes: it.6,
        placement: it.7,
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::PlannedStep>()
};
fn build_report_report(
    it: (
        capx_planner::report::Summary,
        Vec<capx_planner::report::Entry>,
        Vec<capx_planner::report::Entry>,
        Vec<capx_planner::report::PassThrough>,
        Vec<capx_planner::report::Located<capx_planner::plan::RefusalKind>>,
        std::collections::BTreeSet<String>,
    ),
) -> capx_planner::report::Report {
    capx_planner::report::Report {
        summary: it.0,
        classes: it.1,
        clusters: it.2,
        pass_through: it.3,
        refusals: it.4,
        unresolved_variables: it.5,
    }
}
fn call_report_report_and(this: capx_planner::report::Report, other: capx_planner::report::Report) {
    let _: capx_planner::report::Report = capx_planner::report::Report::and(this, other);
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::Report>()
};
fn build_report_summary(
    it: (bool, u64, bool, usize, usize, usize, usize, usize, usize),
) -> capx_planner::report::Summary {
    capx_planner::report::Summary {
        changed: it.0,
        machines_replaced: it.1,
        at_least: it.2,
        unknown_counts: it.3,
        bastions_recreated: it.4,
        clusters_changed: it.5,
        clusters_orphaned: it.6,
        clusters_deleted: it.7,
        refusals: it.8,
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Default + PartialEq + Send + Sync + serde::Serialize + std::fmt::Debug>() {}
    has::<capx_planner::report::Summary>()
};
fn build_report_tried<'a>(
    it: (&'a capx_manifest::Document, capx_manifest::Key, capx_planner::report::Verdict),
) -> capx_planner::report::Tried<'a> {
    capx_planner::report::Tried { document: it.0, key: it.1, verdict: it.2 }
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_planner::report::Tried<'static>>()
};
fn match_report_verdict(it: capx_planner::report::Verdict) {
    use capx_planner::report::Verdict as It;
    match it {
        It::Refused { kind, message } => {
            let _: (capx_planner::plan::RefusalKind, String) = (kind, message);
        }
        It::Created | It::Changed => {}
    }
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_planner::report::Verdict>()
};
fn call_report_against_base(
    base: Vec<&capx_manifest::Document>,
    head: Vec<&capx_manifest::Document>,
    options: &capx_planner::report::Options<'_>,
) {
    let _: capx_planner::report::Report = capx_planner::report::against_base(base, head, options);
}
fn call_report_against_live(
    head: &capx_planner::check::Layout<'_>,
    observed: &dyn capx_planner::observed::Observed,
    options: &capx_planner::report::Options<'_>,
) {
    let _: capx_planner::report::Report = capx_planner::report::against_live(head, observed, options);
}
fn call_report_leaving_live(
    head: &capx_planner::check::Layout<'_>,
    is_read_whole: &dyn Fn(&str) -> bool,
    observed: &dyn capx_planner::observed::Observed,
    options: &capx_planner::report::Options<'_>,
) {
    let _: capx_planner::report::Report = capx_planner::report::leaving_live(head, is_read_whole, observed, options);
}
fn call_report_pass_through_live(
    tried: &[capx_planner::report::Tried<'_>],
    observed: &dyn capx_planner::observed::Observed,
    options: &capx_planner::report::Options<'_>,
) {
    let _: capx_planner::report::Report = capx_planner::report::pass_through_live(tried, observed, options);
}
const _: &str = capx_planner::rollout::API_VERSION;
const _: &str = capx_planner::rollout::APPLY_SOURCE;
const _: &str = capx_planner::rollout::CLASS_SUFFIX;
const _: &str = capx_planner::rollout::GROUP;
const _: &str = capx_planner::rollout::KIND;
const _: usize = capx_planner::rollout::MAX_BYTES;
fn build_rollout_rollout(
    it: (
        String,
        String,
        capx_planner::rollout::RolloutSpec,
        Option<String>,
        Option<String>,
        Option<String>,
        Option<String>,
    ),
) -> capx_planner::rollout::Rollout {
    capx_planner::rollout::Rollout {
        namespace: it.0,
        name: it.1,
        spec: it.2,
        revision: it.3,
        suspended: it.4,
        resumed: it.5,
        cluster_uid: it.6,
    }
}
fn call_rollout_rollout_from_object(object: &capx_manifest::Object) {
    let _: Result<capx_planner::rollout::Rollout, serde_json::Error> =
        capx_planner::rollout::Rollout::from_object(object);
}
fn call_rollout_rollout_to_object(this: &capx_planner::rollout::Rollout) {
    let _: capx_manifest::Object = capx_planner::rollout::Rollout::to_object(this);
}
fn call_rollout_rollout_key(this: &capx_planner::rollout::Rollout) {
    let _: capx_manifest::Key = capx_planner::rollout::Rollout::key(this);
}
fn call_rollout_rollout_subject(this: &capx_planner::rollout::Rollout) {
    let _: Option<&capx_manifest::Object> = capx_planner::rollout::Rollout::subject(this);
}
fn call_rollout_rollout_key_of(this: &capx_planner::rollout::Rollout, object: &capx_manifest::Object) {
    let _: capx_manifest::Key = capx_planner::rollout::Rollout::key_of(this, object);
}
fn call_rollout_rollout_wave(this: &capx_planner::rollout::Rollout) {
    let _: i64 = capx_planner::rollout::Rollout::wave(this);
}
fn call_rollout_rollout_token(this: &capx_planner::rollout::Rollout) {
    let _: String = capx_planner::rollout::Rollout::token(this);
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::rollout::Rollout>()
};
fn build_rollout_rollout_spec(
    it: (String, bool, Option<String>, Vec<capx_planner::rollout::WaveStamp>, Vec<capx_manifest::Object>),
) -> capx_planner::rollout::RolloutSpec {
    capx_planner::rollout::RolloutSpec { source: it.0, take_over: it.1, class_hash: it.2, waves: it.3, objects: it.4 }
}
const _: () = {
    const fn has<
        T: Clone + Default + PartialEq + Send + Sync + serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::rollout::RolloutSpec>()
};
const _: &str = capx_planner::rollout::STDIN_SOURCE;
fn build_rollout_wave_stamp(it: (i64, usize, String)) -> capx_planner::rollout::WaveStamp {
    capx_planner::rollout::WaveStamp { wave: it.0, clusters: it.1, hash: it.2 }
}
const _: () = {
    const fn has<
        T: Clone
            + Default
            + Eq
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug,
    >() {
    }
    has::<capx_planner::rollout::WaveStamp>()
};
fn call_rollout_is_subject(key: &capx_manifest::Key) {
    let _: bool = capx_planner::rollout::is_subject(key);
}
fn call_rollout_key_for(subject: &capx_manifest::Key) {
    let _: capx_manifest::Key = capx_planner::rollout::key_for(subject);
}
fn call_rollout_same_owner(left: &str, right: &str) {
    let _: bool = capx_planner::rollout::same_owner(left, right);
}
fn call_rollout_source_path(source: &str) {
    let _: &str = capx_planner::rollout::source_path(source);
}
fn read_selector_label_selector(it: &capx_planner::selector::LabelSelector) {
    let _ = it;
}
fn call_selector_label_selector_matches(this: &capx_planner::selector::LabelSelector, object: &capx_manifest::Object) {
    let _: bool = capx_planner::selector::LabelSelector::matches(this, object);
}
const _: () = {
    const fn has<T: Clone + Eq + PartialEq + Send + Sync + std::fmt::Debug + std::fmt::Display + std::str::FromStr>() {}
    has::<capx_planner::selector::LabelSelector>()
};
const _: () = {
    const fn has<T: Clone + Eq + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_planner::selector::SelectorError>()
};
fn build_snapshot_conflict(it: capx_manifest::Key) -> capx_planner::snapshot::Conflict {
    capx_planner::snapshot::Conflict(it)
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_planner::snapshot::Conflict>()
};
fn read_snapshot_snapshot(it: &capx_planner::snapshot::Snapshot) {
    let _: &Option<std::collections::BTreeMap<(String, String), Vec<String>>> = &it.served;
}
fn call_snapshot_snapshot_insert(this: &mut capx_planner::snapshot::Snapshot, object: capx_manifest::Object) {
    let () = capx_planner::snapshot::Snapshot::insert(this, object);
}
fn call_snapshot_snapshot_remove(this: &mut capx_planner::snapshot::Snapshot, key: &capx_manifest::Key) {
    let _: Option<std::sync::Arc<capx_manifest::Object>> = capx_planner::snapshot::Snapshot::remove(this, key);
}
fn call_snapshot_snapshot_objects(this: &capx_planner::snapshot::Snapshot) {
    let _: Option<&std::sync::Arc<capx_manifest::Object>> = capx_planner::snapshot::Snapshot::objects(this).next();
}
fn call_snapshot_snapshot_perform(this: &mut capx_planner::snapshot::Snapshot, action: &capx_planner::plan::Action) {
    let _: Result<(), capx_planner::snapshot::Conflict> = capx_planner::snapshot::Snapshot::perform(this, action);
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + capx_planner::observed::Observed + std::fmt::Debug>() {}
    has::<capx_planner::snapshot::Snapshot>()
};
fn call_trim_trim(object: capx_manifest::Object) {
    let _: capx_manifest::Object = capx_planner::trim::trim(object);
}
fn call_validate_duplicates(documents: &[&capx_manifest::Document], namespace: &str) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::validate::duplicates(documents, namespace);
}
fn call_validate_members(members: &[&capx_manifest::Document], namespace: &str) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::validate::members(members, namespace);
}
fn call_validate_numeric_version(document: &capx_manifest::Document) {
    let _: Option<capx_planner::finding::Finding> = capx_planner::validate::numeric_version(document);
}
fn call_validate_rollout(rollout: &capx_planner::rollout::Rollout) {
    let _: Vec<capx_planner::finding::Finding> = capx_planner::validate::rollout(rollout);
}
fn call_validate_size(rollout: &capx_planner::rollout::Rollout, subject: &capx_manifest::Document) {
    let _: Option<capx_planner::finding::Finding> = capx_planner::validate::size(rollout, subject);
}
fn call_validate_uses_kubeadm(pool: &capx_manifest::Object) {
    let _: bool = capx_planner::validate::uses_kubeadm(pool);
}
fn alias_value_arguments_orders(
    it: capx_planner::value::arguments::Orders,
) -> std::collections::BTreeMap<String, Vec<String>> {
    it
}
fn call_value_arguments_align(config: &mut serde_json::Value, known: &[capx_planner::value::arguments::Orders]) {
    let () = capx_planner::value::arguments::align(config, known);
}
fn call_value_arguments_distinct_names(list: &serde_json::Value) {
    let _: Option<Vec<&str>> = capx_planner::value::arguments::distinct_names(list);
}
fn call_value_arguments_orders(config: &serde_json::Value) {
    let _: capx_planner::value::arguments::Orders = capx_planner::value::arguments::orders(config);
}
fn build_value_diff_change(
    it: (Option<String>, String, Option<String>, Option<String>),
) -> capx_planner::value::diff::Change {
    capx_planner::value::diff::Change { object: it.0, path: it.1, old: it.2, new: it.3 }
}
fn call_value_diff_change_new(path: &str, old: &serde_json::Value, new: &serde_json::Value) {
    let _: capx_planner::value::diff::Change = capx_planner::value::diff::Change::new(path, old, new);
}
fn call_value_diff_change_is_one_sided(this: &capx_planner::value::diff::Change) {
    let _: bool = capx_planner::value::diff::Change::is_one_sided(this);
}
const _: () = {
    const fn has<
        T: Clone
            + Eq
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::value::diff::Change>()
};
const _: &str = capx_planner::value::diff::HIDDEN;
fn call_value_diff_child_path(path: &str, key: &str) {
    let _: String = capx_planner::value::diff::child_path(path, key);
}
fn call_value_diff_diff(path: &str, old: &serde_json::Value, new: &serde_json::Value) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::value::diff::diff(path, old, new);
}
fn call_value_diff_scrub(message: &str, object: &serde_json::Value) {
    let _: String = capx_planner::value::diff::scrub(message, object);
}
fn call_value_diff_shorten(text: String, longest: usize) {
    let _: String = capx_planner::value::diff::shorten(text, longest);
}
fn call_value_diff_within(kind: &str, name: &str, changes: Vec<capx_planner::value::diff::Change>) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::value::diff::within(kind, name, changes);
}
fn call_value_fields_drift(manifest: &capx_manifest::Object, live: &capx_manifest::Object) {
    let _: Vec<capx_planner::value::diff::Change> = capx_planner::value::fields::drift(manifest, live);
}
fn call_value_fields_is_ours(entry: &serde_json::Value) {
    let _: bool = capx_planner::value::fields::is_ours(entry);
}
fn call_value_fields_our_entry(live: &capx_manifest::Object) {
    let _: &serde_json::Value = capx_planner::value::fields::our_entry(live);
}
fn call_value_fields_owned_at<'a>(live: &'a capx_manifest::Object, path: &str) {
    let _: &'a serde_json::Value = capx_planner::value::fields::owned_at(live, path);
}
fn call_value_fields_owns(live: &capx_manifest::Object, path: &str) {
    let _: bool = capx_planner::value::fields::owns(live, path);
}
fn call_value_fields_predict(manifest: &capx_manifest::Object, live: Option<&capx_manifest::Object>) {
    let _: capx_manifest::Object = capx_planner::value::fields::predict(manifest, live);
}
fn call_value_fields_subtree<'a>(fields: &'a serde_json::Value, path: &str) {
    let _: &'a serde_json::Value = capx_planner::value::fields::subtree(fields, path);
}
fn call_value_fields_withhold(manifest: &mut capx_manifest::Object, live: &capx_manifest::Object, path: &str) {
    let () = capx_planner::value::fields::withhold(manifest, live, path);
}
fn call_value_meaning_covers(live: &serde_json::Value, stated: &serde_json::Value) {
    let _: bool = capx_planner::value::meaning::covers(live, stated);
}
fn call_value_meaning_drop_newer_defaults(
    defaulted: &mut serde_json::Value,
    stated: &serde_json::Value,
    live: &serde_json::Value,
) {
    let () = capx_planner::value::meaning::drop_newer_defaults(defaulted, stated, live);
}
fn call_value_meaning_drop_nulls(value: &mut serde_json::Value) {
    let () = capx_planner::value::meaning::drop_nulls(value);
}
fn call_value_meaning_hashed_spec(template: &capx_manifest::Object) {
    let _: serde_json::Value = capx_planner::value::meaning::hashed_spec(template);
}
fn call_value_meaning_is_empty(value: &serde_json::Value) {
    let _: bool = capx_planner::value::meaning::is_empty(value);
}
fn call_value_meaning_of_config(value: &serde_json::Value) {
    let _: serde_json::Value = capx_planner::value::meaning::of_config(value);
}
fn call_value_meaning_of_template(template: &capx_manifest::Object) {
    let _: serde_json::Value = capx_planner::value::meaning::of_template(template);
}
fn call_value_meaning_same(left: &serde_json::Value, right: &serde_json::Value) {
    let _: bool = capx_planner::value::meaning::same(left, right);
}
fn call_value_takeover_sole_ownership(live: &capx_manifest::Object, next: &capx_manifest::Object) {
    let _: Option<serde_json::Value> = capx_planner::value::takeover::sole_ownership(live, next);
}
const _: &str = capx_planner::variables::DISABLED;
const _: &str = capx_planner::variables::SUBSTITUTE;
fn call_variables_secrets_mask(this: &capx_planner::variables::Secrets, text: &str) {
    let _: String = capx_planner::variables::Secrets::mask(this, text);
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync>() {}
    has::<capx_planner::variables::Secrets>()
};
fn call_variables_variables_set(
    this: &mut capx_planner::variables::Variables,
    name: &str,
    value: &str,
    is_secret: bool,
) {
    let () = capx_planner::variables::Variables::set(this, name, value, is_secret);
}
fn call_variables_variables_is_empty(this: &capx_planner::variables::Variables) {
    let _: bool = capx_planner::variables::Variables::is_empty(this);
}
fn call_variables_variables_substitute(
    this: &capx_planner::variables::Variables,
    object: &mut capx_manifest::Object,
    secrets: &mut capx_planner::variables::Secrets,
) {
    let () = capx_planner::variables::Variables::substitute(this, object, secrets);
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync>() {}
    has::<capx_planner::variables::Variables>()
};
fn call_variables_escape(value: &mut serde_json::Value) {
    let () = capx_planner::variables::escape(value);
}
fn call_variables_is_affected(value: &serde_json::Value) {
    let _: bool = capx_planner::variables::is_affected(value);
}
fn call_variables_is_ciphertext(text: &str) {
    let _: bool = capx_planner::variables::is_ciphertext(text);
}
fn call_variables_is_exempt(object: &capx_manifest::Object) {
    let _: bool = capx_planner::variables::is_exempt(object);
}
fn call_variables_is_name(name: &str) {
    let _: bool = capx_planner::variables::is_name(name);
}
fn call_variables_may_be_equal(left: &str, right: &str) {
    let _: bool = capx_planner::variables::may_be_equal(left, right);
}
fn call_variables_names(text: &str) {
    let _: Vec<&str> = capx_planner::variables::names(text);
}
const _: u64 = capx_planner::version::MAX_SKEW;
fn build_version_minor(it: (u64, u64)) -> capx_planner::version::Minor {
    capx_planner::version::Minor { major: it.0, minor: it.1 }
}
fn call_version_minor_of(version: &str) {
    let _: Option<capx_planner::version::Minor> = capx_planner::version::Minor::of(version);
}
fn call_version_minor_ahead_of(this: capx_planner::version::Minor, other: capx_planner::version::Minor) {
    let _: u64 = capx_planner::version::Minor::ahead_of(this, other);
}
fn call_version_minor_next(this: capx_planner::version::Minor) {
    let _: capx_planner::version::Minor = capx_planner::version::Minor::next(this);
}
const _: () = {
    const fn has<
        T: Clone
            + Copy
            + Eq
            + Ord
            + PartialEq
            + PartialOrd
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_planner::version::Minor>()
};
fn call_version_same(left: &str, right: &str) {
    let _: bool = capx_planner::version::same(left, right);
}
fn call_version_sort_key(version: &str) {
    let _: Option<semver::Version> = capx_planner::version::sort_key(version);
}
fn call_version_with_prefix(version: &str) {
    let _: String = capx_planner::version::with_prefix(version);
}
fn build_wrap_wrap_options<'a>(
    it: (capx_planner::bundle::BundleOptions<'a>, bool, bool),
) -> capx_planner::wrap::WrapOptions<'a> {
    capx_planner::wrap::WrapOptions { bundle: it.0, escape_variables: it.1, sync_waves: it.2 }
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync>() {}
    has::<capx_planner::wrap::WrapOptions<'static>>()
};
fn build_wrap_wrapped(
    it: (Vec<capx_manifest::Object>, Vec<capx_planner::rollout::Rollout>, Vec<capx_planner::finding::Finding>),
) -> capx_planner::wrap::Wrapped {
    capx_planner::wrap::Wrapped { objects: it.0, rollouts: it.1, findings: it.2 }
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_planner::wrap::Wrapped>()
};
fn call_wrap_wrap(documents: &[capx_manifest::Document], options: &capx_planner::wrap::WrapOptions<'_>) {
    let _: Result<capx_planner::wrap::Wrapped, Vec<capx_planner::finding::Finding>> =
        capx_planner::wrap::wrap(documents, options);
}
