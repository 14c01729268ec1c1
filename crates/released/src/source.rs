//! Every public item of capx-source 0.1.0.

fn build_archive(it: (Vec<u8>, String)) -> capx_source::Archive {
    capx_source::Archive { bytes: it.0, digest: it.1 }
}
fn call_archive_pack(files: impl IntoIterator<Item = (impl AsRef<std::path::Path>, impl AsRef<[u8]>)>) {
    let _: Result<capx_source::Archive, capx_source::ArtifactError> = capx_source::Archive::pack(files);
}
fn call_archive_download(url: &str, digest: &str, timeout: std::time::Duration) {
    let _: Result<capx_source::Archive, capx_source::ArtifactError> =
        capx_source::Archive::download(url, digest, timeout);
}
fn call_archive_verified(bytes: Vec<u8>, digest: &str) {
    let _: Result<capx_source::Archive, capx_source::ArtifactError> = capx_source::Archive::verified(bytes, digest);
}
fn call_archive_unpack(this: &capx_source::Archive, revision: &str) {
    let _: Result<capx_source::Artifact, capx_source::ArtifactError> = capx_source::Archive::unpack(this, revision);
}
const _: () = {
    const fn has<T: Clone + Eq + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Archive>()
};
fn read_artifact(it: &capx_source::Artifact) {
    let _ = it;
}
fn call_artifact_list(this: &capx_source::Artifact, path: impl AsRef<std::path::Path>, options: &capx_source::Options) {
    let _: Result<capx_source::Listing, capx_source::Error> = capx_source::Artifact::list(this, path, options);
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_source::Artifact>()
};
fn match_artifact_error(it: capx_source::ArtifactError) {
    use capx_source::ArtifactError as It;
    match it {
        It::Download { url, cause } => {
            let _: (String, String) = (url, cause);
        }
        It::Status { url, status } => {
            let _: (String, u16) = (url, status);
        }
        It::Timeout { url, timeout } => {
            let _: (String, std::time::Duration) = (url, timeout);
        }
        It::DigestMismatch { expected, found } => {
            let _: (String, String) = (expected, found);
        }
        It::Malformed { cause } => {
            let _: (std::io::Error,) = (cause,);
        }
        It::UnsafePath { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::NotAFile { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::UnsupportedDigest | It::TooLarge => {}
    }
}
const _: () = {
    const fn has<T: Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_source::ArtifactError>()
};
fn read_cache(it: &capx_source::Cache) {
    let _ = it;
}
fn call_cache_update(this: &mut capx_source::Cache, listing: &capx_source::Listing) {
    let _: Result<capx_source::Update, capx_source::Error> = capx_source::Cache::update(this, listing);
}
fn call_cache_revision(this: &capx_source::Cache) {
    let _: Option<&capx_source::Revision> = capx_source::Cache::revision(this);
}
fn call_cache_paths(this: &capx_source::Cache) {
    let _: Option<&std::sync::Arc<str>> = capx_source::Cache::paths(this).next();
}
fn call_cache_read(this: &capx_source::Cache) {
    let _: Result<capx_source::Snapshot, capx_source::Error> = capx_source::Cache::read(this);
}
fn call_cache_read_where(this: &capx_source::Cache, wanted: impl FnMut(&str) -> bool) {
    let _: Result<capx_source::Snapshot, capx_source::Error> = capx_source::Cache::read_where(this, wanted);
}
const _: () = {
    const fn has<T: Default + Send + Sync>() {}
    has::<capx_source::Cache>()
};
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
            + std::fmt::Debug
            + std::fmt::Display
            + std::hash::Hash,
    >() {
    }
    has::<capx_source::ContentId>()
};
fn read_entry(it: &capx_source::Entry) {
    let _ = it;
}
fn call_entry_path(this: &capx_source::Entry) {
    let _: &std::sync::Arc<str> = capx_source::Entry::path(this);
}
fn call_entry_id(this: &capx_source::Entry) {
    let _: Result<Option<capx_source::ContentId>, capx_source::Error> = capx_source::Entry::id(this);
}
const _: () = {
    const fn has<T: Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Entry>()
};
fn match_error(it: capx_source::Error) {
    use capx_source::Error as It;
    match it {
        It::Read(f0) => {
            let _: (capx_manifest::ReadError,) = (f0,);
        }
        It::Fetch(f0) => {
            let _: (capx_source::FetchError,) = (f0,);
        }
        It::Artifact(f0) => {
            let _: (capx_source::ArtifactError,) = (f0,);
        }
        It::Io { path, cause } => {
            let _: (std::path::PathBuf, std::io::Error) = (path, cause);
        }
        It::NotFound { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::NotAtRevision { path, revision } => {
            let _: (std::path::PathBuf, String) = (path, revision);
        }
        It::Submodule { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::Escapes { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::BrokenLink { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::TooManyFiles { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::NotInRepository { path, cause } => {
            let _: (std::path::PathBuf, String) = (path, cause);
        }
        It::UnknownRevision { revision } => {
            let _: (String,) = (revision,);
        }
        It::Damaged { path, cause } => {
            let _: (std::path::PathBuf, String) = (path, cause);
        }
        It::NoKustomize { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::NoHelm { path } => {
            let _: (std::path::PathBuf,) = (path,);
        }
        It::Build { path, program, message } => {
            let _: (std::path::PathBuf, &'static str, String) = (path, program, message);
        }
        It::BuildTimeout { path, program, timeout } => {
            let _: (std::path::PathBuf, &'static str, std::time::Duration) = (path, program, timeout);
        }
        It::StdinAtRevision => {}
    }
}
const _: () = {
    const fn has<
        T: From<capx_manifest::ReadError>
            + From<capx_source::ArtifactError>
            + From<capx_source::FetchError>
            + Send
            + Sync
            + std::error::Error
            + std::fmt::Debug
            + std::fmt::Display,
    >() {
    }
    has::<capx_source::Error>()
};
fn match_fetch_error(it: capx_source::FetchError) {
    use capx_source::FetchError as It;
    match it {
        It::CredentialFile { role, path, cause } => {
            let _: (&'static str, std::path::PathBuf, std::io::Error) = (role, path, cause);
        }
        It::Unreachable { url, cause } => {
            let _: (String, String) = (url, cause);
        }
        It::Timeout { url, timeout } => {
            let _: (String, std::time::Duration) = (url, timeout);
        }
        It::Denied { url, cause } => {
            let _: (String, String) = (url, cause);
        }
        It::Certificate { url, cause } => {
            let _: (String, String) = (url, cause);
        }
        It::HostKey { url } => {
            let _: (String,) = (url,);
        }
        It::UnknownReference { url, reference } => {
            let _: (String, String) = (url, reference);
        }
        It::AmbiguousReference { url, reference } => {
            let _: (String, String) = (url, reference);
        }
        It::Download { url, cause } => {
            let _: (String, String) = (url, cause);
        }
    }
}
const _: () = {
    const fn has<T: Send + Sync + std::error::Error + std::fmt::Debug + std::fmt::Display>() {}
    has::<capx_source::FetchError>()
};
fn build_helm_options(
    it: (Option<String>, Option<String>, Vec<std::path::PathBuf>, Vec<String>),
) -> capx_source::HelmOptions {
    capx_source::HelmOptions { release: it.0, namespace: it.1, values: it.2, set: it.3 }
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::HelmOptions>()
};
fn read_listing(it: &capx_source::Listing) {
    let _ = it;
}
fn call_listing_revision(this: &capx_source::Listing) {
    let _: Option<&capx_source::Revision> = capx_source::Listing::revision(this);
}
fn call_listing_entries(this: &capx_source::Listing) {
    let _: &[capx_source::Entry] = capx_source::Listing::entries(this);
}
fn call_listing_ids(this: &capx_source::Listing) {
    let _: Result<Vec<Option<capx_source::ContentId>>, capx_source::Error> = capx_source::Listing::ids(this);
}
fn call_listing_read(this: &capx_source::Listing) {
    let _: Result<capx_source::Snapshot, capx_source::Error> = capx_source::Listing::read(this);
}
fn call_listing_read_where(this: &capx_source::Listing, wanted: impl FnMut(&capx_source::Entry) -> bool) {
    let _: Result<capx_source::Snapshot, capx_source::Error> = capx_source::Listing::read_where(this, wanted);
}
fn call_listing_of_paths(paths: &[impl AsRef<std::path::Path>], options: &capx_source::Options) {
    let _: Result<capx_source::Listing, capx_source::Error> = capx_source::Listing::of_paths(paths, options);
}
fn call_listing_at_revision(paths: &[impl AsRef<std::path::Path>], revision: &str, options: &capx_source::Options) {
    let _: Result<capx_source::Listing, capx_source::Error> =
        capx_source::Listing::at_revision(paths, revision, options);
}
const _: () = {
    const fn has<T: Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Listing>()
};
fn build_options(
    it: (capx_source::HelmOptions, std::time::Duration, Option<std::ffi::OsString>),
) -> capx_source::Options {
    capx_source::Options { helm: it.0, build_timeout: it.1, search_path: it.2 }
}
const _: () = {
    const fn has<T: Clone + Default + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Options>()
};
fn read_remote(it: &capx_source::Remote) {
    let _ = it;
}
fn call_remote_new(config: capx_source::RemoteConfig, directory: impl AsRef<std::path::Path>) {
    let _: capx_source::Remote = capx_source::Remote::new(config, directory);
}
fn call_remote_display_url(this: &capx_source::Remote) {
    let _: String = capx_source::Remote::display_url(this);
}
fn call_remote_fetch(this: &mut capx_source::Remote) {
    let _: Result<capx_source::Revision, capx_source::Error> = capx_source::Remote::fetch(this);
}
fn call_remote_list(
    this: &capx_source::Remote,
    revision: &capx_source::Revision,
    path: impl AsRef<std::path::Path>,
    options: &capx_source::Options,
) {
    let _: Result<capx_source::Listing, capx_source::Error> = capx_source::Remote::list(this, revision, path, options);
}
fn call_remote_update(
    this: &mut capx_source::Remote,
    revision: &capx_source::Revision,
    path: impl AsRef<std::path::Path>,
    options: &capx_source::Options,
    cache: &mut capx_source::Cache,
) {
    let _: Result<capx_source::Update, capx_source::Error> =
        capx_source::Remote::update(this, revision, path, options, cache);
}
const _: () = {
    const fn has<T: Send + Sync>() {}
    has::<capx_source::Remote>()
};
fn build_remote_config(
    it: (
        String,
        String,
        Option<String>,
        Option<std::path::PathBuf>,
        Option<std::path::PathBuf>,
        Option<std::path::PathBuf>,
        Option<std::path::PathBuf>,
        std::time::Duration,
    ),
) -> capx_source::RemoteConfig {
    capx_source::RemoteConfig {
        url: it.0,
        reference: it.1,
        username: it.2,
        token_file: it.3,
        ca_file: it.4,
        ssh_key_file: it.5,
        known_hosts_file: it.6,
        timeout: it.7,
    }
}
fn call_remote_config_new(url: &str, reference: &str) {
    let _: capx_source::RemoteConfig = capx_source::RemoteConfig::new(url, reference);
}
const _: () = {
    const fn has<T: Clone + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::RemoteConfig>()
};
fn build_revision(it: (String, String)) -> capx_source::Revision {
    capx_source::Revision { id: it.0, summary: it.1 }
}
const _: () = {
    const fn has<T: Clone + Eq + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Revision>()
};
fn build_snapshot(it: (Option<capx_source::Revision>, Vec<capx_source::SourceFile>)) -> capx_source::Snapshot {
    capx_source::Snapshot { revision: it.0, files: it.1 }
}
fn call_snapshot_documents(this: &capx_source::Snapshot) {
    let _: Option<&capx_manifest::Document> = capx_source::Snapshot::documents(this).next();
}
fn call_snapshot_into_documents(this: capx_source::Snapshot) {
    let _: Vec<capx_manifest::Document> = capx_source::Snapshot::into_documents(this);
}
fn call_snapshot_skipped(this: &capx_source::Snapshot) {
    let _: Option<&capx_manifest::Skipped> = capx_source::Snapshot::skipped(this).next();
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Snapshot>()
};
fn build_source_file(
    it: (std::sync::Arc<str>, Vec<capx_manifest::Document>, Vec<capx_manifest::Skipped>),
) -> capx_source::SourceFile {
    capx_source::SourceFile { path: it.0, documents: it.1, skipped: it.2 }
}
const _: () = {
    const fn has<T: Clone + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::SourceFile>()
};
fn build_update(
    it: (Option<capx_source::Revision>, Vec<capx_source::SourceFile>, Vec<std::sync::Arc<str>>),
) -> capx_source::Update {
    capx_source::Update { revision: it.0, changed: it.1, removed: it.2 }
}
const _: () = {
    const fn has<T: Clone + Default + PartialEq + Send + Sync + std::fmt::Debug>() {}
    has::<capx_source::Update>()
};
fn call_display_url(url: &str) {
    let _: String = capx_source::display_url(url);
}
const _: u64 = capx_source::limits::ARTIFACT_BYTES;
const _: usize = capx_source::limits::DEPTH;
const _: usize = capx_source::limits::ENTRIES;
const _: usize = capx_source::limits::SYMLINKS;
const _: u64 = capx_source::limits::UNPACKED_BYTES;
fn call_path_in_repository(path: &std::path::Path) {
    let _: Result<std::path::PathBuf, capx_source::Error> = capx_source::path_in_repository(path);
}
