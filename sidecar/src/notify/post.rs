//! One POST to a host that may be down, slow or throttling. No error holds the URL, a header or the answer's text.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::{HeaderMap, StatusCode};
use ureq::tls::{Certificate, PemItem, TlsConfig, parse_pem};

const TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_ANSWER: u64 = 64 << 10;
/// What GitHub asks for when it throttles and names no time. It also suits a token or a URL that is wrong.
const UNSTATED_PAUSE: Duration = Duration::from_secs(60);
/// GitHub's limits are by the hour.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub struct Post {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    /// The least time before the next attempt.
    pub pause: Duration,
    /// What the host answered, where the fault is the message's own and no repeat would help.
    pub rejection: Option<String>,
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { cause: format!("{:#}", error.into()), pause: Duration::ZERO, rejection: None }
    }
}

impl Post {
    /// `ca_file` has certificates to trust beside the system's.
    pub async fn send(self, ca_file: Option<PathBuf>) -> Result<(), Failure> {
        tokio::task::spawn_blocking(move || self.send_blocking(ca_file)).await?
    }

    fn send_blocking(self, ca_file: Option<PathBuf>) -> Result<(), Failure> {
        let proxy = capx_source::http_proxy(&self.url, |name| std::env::var(name).ok()).map_err(without_secrets)?;
        // A redirect must not get the token.
        let config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false).user_agent("capx");
        let agent = config.tls_config(tls(ca_file)?).proxy(proxy).timeout_global(Some(TIMEOUT)).build().new_agent();
        let request = agent.post(&self.url).content_type("application/json");
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let mut answer = request.send(&self.body).map_err(without_secrets)?;
        let text = answer.body_mut().with_config().limit(LONGEST_ANSWER).read_to_string().unwrap_or_default();
        judge(answer.status(), answer.headers(), text, Timestamp::now())
    }
}

fn tls(ca_file: Option<PathBuf>) -> anyhow::Result<TlsConfig> {
    let system = rustls_native_certs::load_native_certs().certs;
    let mut roots = Vec::from_iter(system.iter().map(|der| Certificate::from_der(der).to_owned()));
    if let Some(file) = ca_file {
        let pem = std::fs::read(&file).with_context(|| format!("cannot read --ca-file {}", file.display()))?;
        roots.extend(
            parse_pem(&pem).filter_map(|item| if let Ok(PemItem::Certificate(it)) = item { Some(it) } else { None }),
        );
    }
    #[allow(deprecated, reason = "ring is the provider that kube is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots.into()).build())
}

fn without_secrets(error: ureq::Error) -> anyhow::Error {
    use ureq::Error::{ConnectionFailed, HostNotFound, Io, Rustls, Timeout, Tls};
    match error {
        Io(_) | Timeout(_) | HostNotFound | ConnectionFailed | Tls(_) | Rustls(_) => error.into(),
        _ => anyhow::anyhow!("the URL, the token or the proxy is malformed, or the host does not speak HTTP"),
    }
}

fn judge(status: StatusCode, headers: &HeaderMap, text: String, now: Timestamp) -> Result<(), Failure> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = |time: Timestamp| Duration::try_from(time.duration_since(now)).ok();
    let retry_after = header("retry-after").and_then(|it| match it.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => until(DateTimeParser::new().parse_timestamp(it).ok()?),
    });
    // GitHub's headers, and GitLab's.
    let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
        header(&format!("{prefix}-remaining")).filter(|left| *left == "0")?;
        until(Timestamp::from_second(header(&format!("{prefix}-reset"))?.parse().ok()?).ok()?)
    });
    let stated = retry_after.or(reset).map(|pause| pause.min(LONGEST_PAUSE));
    let (advice, pause) = match status.as_u16() {
        200..=299 => return Ok(()),
        300..=399 => (", and capx follows no redirect; give the final URL", UNSTATED_PAUSE),
        403 | 429 if stated.is_some() => (", as it is throttling", Duration::ZERO),
        429 => (", as it is throttling", UNSTATED_PAUSE),
        401 | 403 | 404 | 405 | 410 => ("; check the URL, and the token and its rights", UNSTATED_PAUSE),
        _ => ("", Duration::ZERO),
    };
    let rejection = matches!(status.as_u16(), 400 | 413 | 422).then_some(text);
    Err(Failure { cause: format!("it answered {status}{advice}"), pause: stated.unwrap_or(pause), rejection })
}

#[cfg(test)]
mod tests {
    use super::*;

    // From the rate-limit pages of GitHub, GitLab and Slack, and RFC 9110.
    #[test]
    fn a_host_says_how_long_to_wait() {
        let spent = |prefix: &str| vec![(format!("{prefix}-remaining"), "0"), (format!("{prefix}-reset"), "1900")];
        let after = |value| vec![("retry-after".to_owned(), value)];
        for (status, headers, seconds) in [
            (429, after("30"), 30),
            (403, after("45"), 45),
            (503, after("Thu, 01 Jan 1970 00:20:00 GMT"), 200),
            (429, after("999999999"), 3600),
            (403, spent("x-ratelimit"), 900),
            (429, spent("ratelimit"), 900),
            (403, vec![("x-ratelimit-remaining".to_owned(), "7"), ("x-ratelimit-reset".to_owned(), "1900")], 60),
            (429, vec![], 60),
            (409, vec![], 0),
        ] {
            let map = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let (status, now) = (StatusCode::from_u16(status).unwrap(), Timestamp::from_second(1000).unwrap());
            let failure = judge(status, &map, String::new(), now).unwrap_err();
            assert_eq!((failure.pause.as_secs(), failure.rejection), (seconds, None), "{status} {headers:?}");
        }
    }
}
