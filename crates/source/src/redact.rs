//! Keeps the credentials that a URL may carry out of logs and errors.

/// `url` without its credentials and query. An SSH user name is no secret, and stays.
pub fn display_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return match url.rsplit_once('@') {
            Some((userinfo, location)) if userinfo.contains(':') => location.to_owned(),
            _ => url.to_owned(),
        };
    };
    // The last `@`, since people do not escape the ones in their passwords.
    let (user, location) = match rest.rsplit_once('@') {
        Some(_) if scheme == "file" => return url.to_owned(),
        Some((user, location)) if scheme.contains("ssh") && !user.contains(':') => (format!("{user}@"), location),
        Some((_, location)) => (String::new(), location),
        None => (String::new(), rest),
    };
    format!("{scheme}://{user}{}", location.split('?').next().unwrap_or_default())
}

/// `message` with each URL in it made fit for display.
pub(crate) fn urls_in(message: &str) -> String {
    let word = |word: &str| {
        let url = word.trim_end();
        if url.contains("://") { display_url(url) + &word[url.len()..] } else { word.to_owned() }
    };
    message.split_inclusive(char::is_whitespace).map(word).collect()
}

/// `message` without any part of `url` that [`display_url`] hides, even where a library quotes it alone.
pub(crate) fn secrets_of(url: &str, message: &str) -> String {
    let shown = display_url(url);
    let hidden = url.split([':', '/', '@', '?', '&', '=']).filter(|part| part.len() > 3 && !shown.contains(part));
    hidden.fold(urls_in(message), |message, part| message.replace(part, "***"))
}
