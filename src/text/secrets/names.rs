//! How much a name says about the value that is given to it.

use super::values::{Demand, is_among};

/// Words that end a name, also when it is written as one word, such as `PGPASSWORD`.
const PASSWORDS: [&str; 5] = ["password", "passwd", "passphrase", "requirepass", "masterauth"];

/// These have other meanings too: a compiler's pass, the working folder.
const SHORT_PASSWORDS: [&str; 3] = ["pass", "pwd", "pw"];

/// Before a short word for a password, these leave no doubt.
const ACCOUNTS: &str = "admin auth db database ftp imap key ldap login mail mongo mysql pg postgres \
    rabbitmq redis root sftp smtp ssh store user";

/// What a key is for, when it is a secret one.
const SECRET_KEYS: &str = "access account admin aes api app application auth client consumer crypto \
    deploy encryption hmac jwt licence license master priv private secret service session shared \
    sign signing subscription";

/// What a key or a token is for, when it is no secret.
const OTHER_KEYS: &str = "anon cache cancel cancellation continuation foreign host idempotency map \
    next object page partition primary progress pub public publishable row site socket sort storage";

/// A name that starts with one of these is of an action, a flag or a message.
const ACTIONS: &str = "allow ask can change empty enter err error forgot has hide incorrect invalid \
    is label missing msg need no prompt require reset show toggle update use with without";

/// A name that has one of these after its telling word is of something about the secret.
const PROPERTIES: &str = "address alg algorithm alias arn attr attribute chars checksum class code \
    column count digest dir endpoint env error expiry field file filename fingerprint format header \
    hint id ids index label len length masked message method mode name names param path pattern \
    placeholder policy prefix prompt provider ref regex sha size source text title type types uri url var \
    version";

/// The words of a name in any style, in lower case and without digits.
pub(super) fn words(name: &str) -> Vec<String> {
    let bytes = name.as_bytes();
    let mut words = vec![String::new()];
    for (at, byte) in bytes.iter().enumerate() {
        let follows_lower = at > 0 && bytes[at - 1].is_ascii_lowercase();
        let precedes_lower = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let starts_word = byte.is_ascii_uppercase() && (follows_lower || precedes_lower);
        if starts_word || !byte.is_ascii_alphabetic() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| byte.is_ascii_alphabetic()) {
            word.push(char::from(byte.to_ascii_lowercase()));
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// What a value must look like to be a secret under this name. `None` if the name tells nothing.
pub(super) fn demand_of(name: &str) -> Option<Demand> {
    let words = words(name);
    let (at, demand) = (0..words.len()).rev().find_map(|at| Some((at, ending(&words[..=at])?)))?;
    let rest = &words[at + 1..];
    if matches!(rest, [word] if is_among(word, "again confirm confirmation repeat")) {
        return Some(demand.max(Demand::NotLabel));
    }
    if rest.iter().any(|word| is_among(word, PROPERTIES)) {
        return None;
    }
    if !rest.is_empty() {
        // As in `PASSWORD_STAGING`, and in `tokenCache` too.
        let is_password = demand == Demand::Anything;
        return Some(if is_password { Demand::Opaque } else { Demand::Random });
    }
    let last_part = self::words(name.rsplit('.').next().unwrap_or(name));
    let is_action = last_part.len() > 1 && is_among(&last_part[0], ACTIONS);
    Some(if is_action { demand.max(Demand::NotWords) } else { demand })
}

/// The demand of a name that ends in the last of these words.
fn ending(words: &[String]) -> Option<Demand> {
    let (last, before) = words.split_last()?;
    let qualifier = |word: &str| match last.strip_suffix(word)? {
        "" => Some(before.last().map_or("", String::as_str)),
        joined => Some(joined),
    };
    if PASSWORDS.iter().any(|word| last.ends_with(word)) {
        return Some(Demand::Anything);
    }
    if let Some(account) = SHORT_PASSWORDS.into_iter().find_map(qualifier) {
        if is_among(account, ACCOUNTS) {
            return Some(Demand::Anything);
        }
        return SHORT_PASSWORDS.contains(&last.as_str()).then_some(Demand::NotWords);
    }
    if last.ends_with("secret") {
        return Some(Demand::NotWords);
    }
    if let Some(purpose) = qualifier("token").or(qualifier("tokens")) {
        return (!is_among(purpose, OTHER_KEYS)).then_some(Demand::Opaque);
    }
    if let Some(purpose) = qualifier("key").or(qualifier("keys")) {
        return match purpose {
            "secret" => Some(Demand::NotWords),
            _ if is_among(purpose, SECRET_KEYS) => Some(Demand::Opaque),
            _ if is_among(purpose, OTHER_KEYS) || !last.starts_with("key") => None,
            _ => Some(Demand::Random),
        };
    }
    match last.as_str() {
        "credential" | "credentials" | "creds" | "auth" => Some(Demand::Opaque),
        "passwords" | "secrets" | "authorization" => Some(Demand::Random),
        _ => None,
    }
}
