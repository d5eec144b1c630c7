//! The addresses of remotes.

/// An address less its user and password. An SSH address keeps its user, which is no secret.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rfind('@') {
        Some(at) if scheme != "ssh" || authority[..at].contains(':') => {
            format!("{scheme}://{}", &rest[at + 1..])
        }
        _ => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_loses_its_credentials_and_nothing_else() {
        for (url, expected) in [
            ("https://token@host/a@b.git", "https://host/a@b.git"),
            ("http://user:p@ss@host:80/a", "http://host:80/a"),
            ("ssh://git@host/a", "ssh://git@host/a"),
            ("git@host:a", "git@host:a"),
            ("/srv/a@b", "/srv/a@b"),
        ] {
            assert_eq!(super::without_credentials(url), expected);
        }
    }
}
