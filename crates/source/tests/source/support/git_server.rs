//! `git http-backend` behind TLS and a token.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::http::{self, Request};

pub struct GitServer {
    pub port: u16,
    /// The same, without TLS.
    pub plain_port: u16,
    pub ca_pem: String,
    pub state: Arc<Mutex<State>>,
}

pub struct State {
    pub token: String,
    /// How often a client asked for objects.
    pub downloads: usize,
    repository: PathBuf,
}

impl GitServer {
    pub fn start(repository: &Path, token: &str) -> Self {
        let state = Arc::new(Mutex::new(State { token: token.into(), downloads: 0, repository: repository.into() }));
        let (ca_pem, tls) = certify(&repository.to_string_lossy());
        let shared = state.clone();
        let port = http::listen(move |stream| {
            let stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream);
            http::serve(stream, |request| shared.lock().unwrap().answer(request));
        });
        let shared = state.clone();
        let plain_port =
            http::listen(move |stream| _ = http::serve(stream, |request| shared.lock().unwrap().answer(request)));
        Self { port, plain_port, ca_pem, state }
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}/.git", self.port)
    }
}

/// Each server has a CA of its own name, since the tests share one trust store.
fn certify(ca_name: &str) -> (String, Arc<ServerConfig>) {
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, ca_name);
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ca).unwrap();
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, which a test does not need")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
    (ca.pem(), Arc::new(tls.unwrap()))
}

impl State {
    fn answer(&mut self, request: Request) -> Vec<u8> {
        let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("git:{}", self.token)));
        if request.headers.get("authorization") != Some(&expected) {
            return http::response("401 Unauthorized", "WWW-Authenticate: Basic realm=\"git\"\r\n", b"");
        }
        self.downloads += usize::from(request.method == "POST");
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut body = tempfile::tempfile().unwrap();
        body.write_all(&request.body).and_then(|()| body.rewind()).unwrap();
        let output = Command::new("git")
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", &self.repository)
            .envs([
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REQUEST_METHOD", &request.method),
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
            ])
            .envs(request.headers.get("content-type").map(|value| ("CONTENT_TYPE", value)))
            .stdin(body)
            .output()
            .unwrap()
            .stdout;
        let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
        let headers = String::from_utf8_lossy(&output[..end + 2]);
        let status = headers.lines().find_map(|line| line.strip_prefix("Status: ")).unwrap_or("200 OK");
        http::response(status, &headers, &output[end + 4..])
    }
}
