//! Which proxy a download takes, by Go's rule, as Flux's own downloads do: each variable serves its own scheme.

use std::io;
use std::net::IpAddr;

use ipnet::IpNet;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// `variable` reads the environment.
pub fn http_proxy(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, ureq::Error> {
    let proxy = proxy_for(url, variable).map(|proxy| Proxy::new(&proxy)).transpose()?;
    // ureq would panic.
    if proxy.as_ref().is_some_and(|it| !matches!(it.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)) {
        return Err(io::Error::other("the environment names a SOCKS proxy, and only an HTTP proxy can be used").into());
    }
    Ok(proxy)
}

fn proxy_for(url: &str, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let either_case = |name: &str| {
        [name, &name.to_lowercase()].into_iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
    };
    let uri: Uri = url.parse().ok()?;
    let (name, port) = if uri.scheme_str() == Some("https") { ("HTTPS_PROXY", 443) } else { ("HTTP_PROXY", 80) };
    let host = uri.host()?.trim_matches(['[', ']']).to_lowercase();
    let (address, with_port) = (host.parse::<IpAddr>().ok(), format!(":{}", uri.port_u16().unwrap_or(port)));
    let exempts = |entry: &str| {
        let entry = entry.strip_suffix(&with_port).unwrap_or(entry).trim_matches(['[', ']']);
        match (address, entry.trim_start_matches('*')) {
            _ if entry == "*" || entry == host => true,
            (Some(address), _) => entry.parse::<IpNet>().is_ok_and(|network| network.contains(&address)),
            (None, "") => false,
            (None, domain) => host.ends_with(&format!(".{}", domain.trim_start_matches('.'))),
        }
    };
    let is_direct = host == "localhost"
        || address.is_some_and(|it| it.is_loopback())
        || either_case("NO_PROXY").is_some_and(|list| list.to_lowercase().split(',').map(str::trim).any(exempts));
    either_case(name).filter(|_| !is_direct)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, environment: &[(&str, &str)]) -> Option<String> {
        proxy_for(url, |name| environment.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()))
    }

    #[test]
    fn each_variable_serves_its_own_scheme() {
        let for_git = [("HTTPS_PROXY", "secure"), ("ALL_PROXY", "all")];
        assert_eq!(chosen("http://source-controller.flux-system.svc/a", &for_git), None);
        assert_eq!(chosen("https://example.com/a", &for_git).unwrap(), "secure");
        assert_eq!(chosen("http://example.com/a", &[("http_proxy", "plain")]).unwrap(), "plain");
    }

    #[test]
    fn only_an_http_proxy_is_taken() {
        let through = |proxy: &str| http_proxy("https://example.com", |it| (it == "HTTPS_PROXY").then(|| proxy.into()));
        assert_eq!(through("http://proxy.example:3128").unwrap().unwrap().port(), 3128);
        assert!(through("socks5://proxy.example").unwrap_err().to_string().contains("SOCKS"));
    }

    // The rules of golang.org/x/net/http/httpproxy.
    #[test]
    fn no_proxy_takes_domains_networks_and_ports() {
        for (host, list, is_direct) in [
            ("a.flux-system.svc", "other, .svc", true),
            ("a.example.com", "Example.com", true),
            ("example.com", ".example.com", false),
            ("badexample.com", "example.com", false),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("11.1.2.3", "10.0.0.0/8", false),
            ("example.com:81", "example.com:80", false),
            ("example.com", "example.com:80", true),
            ("example.com", "*", true),
            ("127.0.0.1:9", "", true),
        ] {
            let proxy = chosen(&format!("http://{host}/"), &[("HTTP_PROXY", "proxy"), ("NO_PROXY", list)]);
            assert_eq!(proxy.is_none(), is_direct, "{host} with {list}");
        }
    }
}
