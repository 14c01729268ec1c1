//! A real Gitea on loopback, with one user and one repository.

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use ureq::tls::TlsConfig;

use crate::api::{answers, loopback_agent};
use crate::ports::free_port;
use crate::process::{Process, isolated};
use crate::programs::Program;

const USER: &str = "operator";
const REPOSITORY: &str = "fleet";

pub struct Gitea {
    _process: Process,
    address: String,
    pub token: String,
}

impl Gitea {
    /// Its data goes in `home`. The repository is private and empty.
    pub fn start(home: &Path) -> Result<Self> {
        let port = free_port()?;
        fs::create_dir_all(home.join("custom/conf"))?;
        fs::write(home.join("custom/conf/app.ini"), settings(port))?;
        let (program, path) = (Program::Gitea.path()?, [Program::Gitea.dir()?, "/usr/bin".into(), "/bin".into()]);
        let path = env::join_paths(path)?;
        let gitea = |words: &str| {
            let mut command = isolated(&program, home);
            command.env("GITEA_WORK_DIR", home).env("PATH", &path).env("USER", USER).args(words.split(' '));
            command
        };
        let run = |words: &str| {
            let output = gitea(words).output()?;
            let [said, complained] = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
            ensure!(output.status.success(), "gitea {words}: {said}{complained}");
            Ok(said.trim().lines().last().unwrap_or_default().to_owned())
        };
        run("migrate")?;
        let account = format!("--username {USER} --email {USER}@example.com --random-password");
        run(&format!("admin user create {account} --must-change-password=false"))?;
        let scopes = "--scopes write:repository,write:user";
        let token =
            run(&format!("admin user generate-access-token --username {USER} --token-name test --raw {scopes}"))?;
        let (mut process, address) =
            (Process::spawn(gitea("web"), &home.join("gitea.log"))?, format!("127.0.0.1:{port}"));
        process.wait_until_ready(|| answers(&format!("http://{address}/api/healthz")))?;
        let gitea = Self { _process: process, address, token };
        gitea.call("POST", "user/repos", &json!({"name": REPOSITORY, "private": true, "default_branch": "main"}))?;
        Ok(gitea)
    }

    pub fn url(&self) -> String {
        format!("http://{}/{USER}/{REPOSITORY}.git", self.address)
    }

    pub fn push_url(&self) -> String {
        self.url().replace("://", &format!("://{USER}:{}@", self.token))
    }

    pub fn call_on_push(&self, url: &str, secret: &str) -> Result<()> {
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        let hook = json!({"type": "gitea", "active": true, "events": ["push"], "config": config});
        self.call("POST", &format!("repos/{USER}/{REPOSITORY}/hooks"), &hook).map(drop)
    }

    /// Each state that a commit was given, with its description, the oldest first.
    pub fn statuses(&self, commit: &str) -> Result<Vec<(String, String)>> {
        let listed =
            self.call("GET", &format!("repos/{USER}/{REPOSITORY}/statuses/{commit}?limit=50"), &Value::Null)?;
        let mut all = listed.as_array().cloned().unwrap_or_default();
        all.sort_by_key(|status| status["id"].as_u64());
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Ok(all.iter().map(|status| (text(&status["status"]), text(&status["description"]))).collect())
    }

    fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://{}/api/v1/{path}", self.address));
        let request = request.header("Authorization", format!("token {}", self.token));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let request = request.header("Content-Type", "application/json").body(body)?;
        let mut response = loopback_agent(TlsConfig::default()).run(request)?;
        let text = response.body_mut().read_to_string()?;
        ensure!(response.status().is_success(), "{method} {path}: {text}");
        Ok(serde_json::from_str(&text)?)
    }
}

/// The first setting is Gitea's own switch for containers, in which the tests may run as root.
fn settings(port: u16) -> String {
    format!(
        "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true
[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
ROOT_URL=http://127.0.0.1:{port}/
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
[security]
INSTALL_LOCK=true
[webhook]
ALLOWED_HOST_LIST=loopback
[cron.update_checker]
ENABLED=false
"
    )
}
