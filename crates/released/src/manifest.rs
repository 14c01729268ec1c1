//! Every public item of capx-manifest 0.1.0.

fn build_document(it: (capx_manifest::Object, capx_manifest::Origin)) -> capx_manifest::Document {
    capx_manifest::Document { object: it.0, origin: it.1 }
}
const _: () = {
    const fn has<T: Clone + From<capx_manifest::Object> + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_manifest::Document>()
};
fn build_found(it: (Vec<capx_manifest::Document>, Vec<capx_manifest::Skipped>)) -> capx_manifest::Found {
    capx_manifest::Found { documents: it.0, skipped: it.1 }
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_manifest::Found>()
};
fn build_key(it: (String, String, String, String)) -> capx_manifest::Key {
    capx_manifest::Key { namespace: it.0, group: it.1, kind: it.2, name: it.3 }
}
fn call_key_new(group: &str, kind: &str, namespace: &str, name: &str) {
    let _: capx_manifest::Key = capx_manifest::Key::new(group, kind, namespace, name);
}
fn call_key_named(this: &capx_manifest::Key, name: &str) {
    let _: capx_manifest::Key = capx_manifest::Key::named(this, name);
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
            + std::fmt::Display
            + std::hash::Hash,
    >() {
    }
    has::<capx_manifest::Key>()
};
fn build_object(it: serde_json::Value) -> capx_manifest::Object {
    capx_manifest::Object(it)
}
fn call_object_api_version(this: &capx_manifest::Object) {
    let _: &str = capx_manifest::Object::api_version(this);
}
fn call_object_group(this: &capx_manifest::Object) {
    let _: &str = capx_manifest::Object::group(this);
}
fn call_object_kind(this: &capx_manifest::Object) {
    let _: &str = capx_manifest::Object::kind(this);
}
fn call_object_name(this: &capx_manifest::Object) {
    let _: &str = capx_manifest::Object::name(this);
}
fn call_object_namespace(this: &capx_manifest::Object) {
    let _: &str = capx_manifest::Object::namespace(this);
}
fn call_object_uid(this: &capx_manifest::Object) {
    let _: Option<&str> = capx_manifest::Object::uid(this);
}
fn call_object_resource_version(this: &capx_manifest::Object) {
    let _: Option<&str> = capx_manifest::Object::resource_version(this);
}
fn call_object_is(this: &capx_manifest::Object, group: &str, kind: &str) {
    let _: bool = capx_manifest::Object::is(this, group, kind);
}
fn call_object_is_deleting(this: &capx_manifest::Object) {
    let _: bool = capx_manifest::Object::is_deleting(this);
}
fn call_object_key(this: &capx_manifest::Object) {
    let _: capx_manifest::Key = capx_manifest::Object::key(this);
}
fn call_object_get(this: &capx_manifest::Object, path: &str) {
    let _: Option<&serde_json::Value> = capx_manifest::Object::get(this, path);
}
fn call_object_get_mut(this: &mut capx_manifest::Object, path: &str) {
    let _: Option<&mut serde_json::Value> = capx_manifest::Object::get_mut(this, path);
}
fn call_object_str(this: &capx_manifest::Object, path: &str) {
    let _: Option<&str> = capx_manifest::Object::str(this, path);
}
fn call_object_int(this: &capx_manifest::Object, path: &str) {
    let _: Option<i64> = capx_manifest::Object::int(this, path);
}
fn call_object_bool(this: &capx_manifest::Object, path: &str) {
    let _: Option<bool> = capx_manifest::Object::bool(this, path);
}
fn call_object_items(this: &capx_manifest::Object, path: &str) {
    let _: &[serde_json::Value] = capx_manifest::Object::items(this, path);
}
fn call_object_annotation(this: &capx_manifest::Object, key: &str) {
    let _: Option<&str> = capx_manifest::Object::annotation(this, key);
}
fn call_object_label(this: &capx_manifest::Object, key: &str) {
    let _: Option<&str> = capx_manifest::Object::label(this, key);
}
fn call_object_set(this: &mut capx_manifest::Object, path: &str, value: impl Into<serde_json::Value>) {
    let () = capx_manifest::Object::set(this, path, value);
}
fn call_object_remove(this: &mut capx_manifest::Object, path: &str) {
    let _: Option<serde_json::Value> = capx_manifest::Object::remove(this, path);
}
fn call_object_set_annotation(this: &mut capx_manifest::Object, key: &str, value: impl Into<String>) {
    let () = capx_manifest::Object::set_annotation(this, key, value);
}
fn call_object_set_label(this: &mut capx_manifest::Object, key: &str, value: impl Into<String>) {
    let () = capx_manifest::Object::set_label(this, key, value);
}
fn call_object_remove_annotation(this: &mut capx_manifest::Object, key: &str) {
    let _: Option<serde_json::Value> = capx_manifest::Object::remove_annotation(this, key);
}
const _: () = {
    const fn has<
        T: Clone
            + Default
            + From<serde_json::Value>
            + PartialEq
            + Send
            + Sync
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug,
    >() {
    }
    has::<capx_manifest::Object>()
};
fn read_origin(it: &capx_manifest::Origin) {
    let _: &std::sync::Arc<str> = &it.file;
    let _: &usize = &it.line;
}
fn call_origin_new(file: &str, line: usize) {
    let _: capx_manifest::Origin = capx_manifest::Origin::new(file, line);
}
fn call_origin_field(this: &capx_manifest::Origin, path: &str) {
    let _: capx_manifest::Origin = capx_manifest::Origin::field(this, path);
}
fn call_origin_without_text(this: &capx_manifest::Origin) {
    let _: capx_manifest::Origin = capx_manifest::Origin::without_text(this);
}
const _: () = {
    const fn has<T: Clone + Default + Eq + PartialEq + Send + Sync + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_manifest::Origin>()
};
fn match_problem(it: capx_manifest::Problem) {
    use capx_manifest::Problem as It;
    match it {
        It::Yaml { cause, advice } => {
            let _: (String, &'static str) = (cause, advice);
        }
        It::Json { cause } => {
            let _: (String,) = (cause,);
        }
        It::Missing { field } => {
            let _: (&'static str,) = (field,);
        }
        It::Misspelt { field, found } => {
            let _: (&'static str, String) = (field, found);
        }
        It::NotAString { field } => {
            let _: (String,) = (field,);
        }
        It::NotAMap { field } => {
            let _: (&'static str,) = (field,);
        }
        It::Encoding
        | It::ConflictMarker
        | It::LfsPointer
        | It::TextAfterSeparator
        | It::MissingSeparator
        | It::LoneCarriageReturn
        | It::UnknownAnchor
        | It::BadMerge
        | It::BadKey
        | It::BadTag
        | It::BinaryTag
        | It::NotFinite
        | It::NotAnObject
        | It::ItemsNotAList
        | It::BadApiVersion
        | It::GeneratedName
        | It::SeveralDocuments
        | It::TooLarge
        | It::TooManyObjects
        | It::TooManyValues
        | It::TooDeep
        | It::AliasExpansion
        | It::RedefinedAnchors => {}
    }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_manifest::Problem>()
};
fn build_read_error(it: (capx_manifest::Origin, capx_manifest::Problem)) -> capx_manifest::ReadError {
    capx_manifest::ReadError { origin: it.0, problem: it.1 }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_manifest::ReadError>()
};
fn match_skip_reason(it: capx_manifest::SkipReason) {
    use capx_manifest::SkipReason as It;
    match it {
        It::NotAManifest | It::ToolConfiguration => {}
    }
}
const _: () = {
    const fn has<T: Clone + Copy + Eq + PartialEq + Send + Sync + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_manifest::SkipReason>()
};
fn build_skipped(it: (capx_manifest::Origin, capx_manifest::SkipReason)) -> capx_manifest::Skipped {
    capx_manifest::Skipped { origin: it.0, reason: it.1 }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_manifest::Skipped>()
};
fn call_canonical_json(value: &serde_json::Value) {
    let _: String = capx_manifest::canonical_json(value);
}
fn call_digest(value: &serde_json::Value) {
    let _: String = capx_manifest::digest(value);
}
const _: usize = capx_manifest::limits::ALIAS_BYTES;
const _: usize = capx_manifest::limits::ALIAS_FACTOR;
const _: usize = capx_manifest::limits::DOCUMENT_VALUES;
const _: usize = capx_manifest::limits::FILE_BYTES;
const _: usize = capx_manifest::limits::FILE_OBJECTS;
const _: usize = capx_manifest::limits::FILE_VALUES;
const _: usize = capx_manifest::limits::NESTING;
fn call_read(file: &str, bytes: &[u8]) {
    let _: Result<Vec<capx_manifest::Document>, capx_manifest::ReadError> = capx_manifest::read(file, bytes);
}
fn call_read_lenient(file: &str, bytes: &[u8]) {
    let _: Result<capx_manifest::Found, capx_manifest::ReadError> = capx_manifest::read_lenient(file, bytes);
}
fn call_read_value(file: &str, bytes: &[u8]) {
    let _: Result<serde_json::Value, capx_manifest::ReadError> = capx_manifest::read_value(file, bytes);
}
fn call_to_yaml(value: &serde_json::Value) {
    let _: String = capx_manifest::to_yaml(value);
}
fn call_write_documents(objects: &[capx_manifest::Object]) {
    let _: String = capx_manifest::write_documents(objects);
}
