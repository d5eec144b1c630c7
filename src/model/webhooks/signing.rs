//! Signatures on webhooks, in and out, in the form that GitHub uses.

use hmac::{Hmac, KeyInit, Mac};

pub const HEADER: &str = "X-Hub-Signature-256";

pub fn sign(secret: &str, body: &[u8]) -> String {
    format!("sha256={}", hex::encode(mac(secret, body).finalize().into_bytes()))
}

pub fn verify(secret: &str, body: &[u8], signature: &str) -> bool {
    let given = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    given.is_some_and(|given| mac(secret, body).verify_slice(&given).is_ok())
}

fn mac(secret: &str, body: &[u8]) -> Hmac<sha2::Sha256> {
    Hmac::new_from_slice(secret.as_bytes())
        .expect("HMAC takes a key of any length")
        .chain_update(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_example_in_githubs_docs() {
        let (secret, signature) = (
            "It's a Secret to Everybody",
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
        );
        assert_eq!(sign(secret, b"Hello, World!"), signature);
        assert!(verify(secret, b"Hello, World!", signature));
        assert!(
            !verify(secret, b"Hello, World?", signature)
                && !verify(secret, b"Hello, World!", &signature[..9])
        );
    }
}
