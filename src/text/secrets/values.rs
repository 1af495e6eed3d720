//! Tells a secret from a name, a label or a reference, by the look of the value alone.

use std::sync::LazyLock;

use regex::Regex;

use super::{compile, looks_random};

/// What a value must look like to count as a secret. The less its name says, the more is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Demand {
    /// A password may be a plain word.
    Anything,
    /// As a password, but no plain word, which may be a label.
    NotLabel,
    /// It has a digit or a sign that a name would not have.
    NotWords,
    /// It is random, or has several digits.
    Opaque,
    /// It is long and random.
    Random,
}

/// What a schema, a form or a setting says about a password.
const DESCRIPTIONS: &str = "any auto bool boolean bytes char default disabled empty enabled false \
    hashed hidden input masked never nil none null nullable number object omit optional plain \
    prompt redacted required str string text true undefined unknown unset value varchar";

/// Words of a sentence, which a passphrase seldom has.
const PROSE: &str = "a an and are at be can cannot characters enter for if in invalid is may must \
    no not of or please required should the this to too with your";

/// For each letter, those that often follow it in English words and in names.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aceilorsu",
    "acehiklorstuy",
    "adeilorsuy",
    "abcdefgilmnopqrstvwxy",
    "aefilortuy",
    "aeghilnorsu",
    "aeiorty",
    "abcdefglmnoprstvxz",
    "ae",
    "eis",
    "adeilostuvy",
    "abeilmopsu",
    "acdefgiklmnostuvy",
    "abcdefgiklmnoprstuvw",
    "aeiloprstuy",
    "u",
    "acdefgiklmnoprstuvy",
    "acehiklnopstuwy",
    "acdefhilmorstuy",
    "abcdefgilmnprst",
    "aeio",
    "aehinors",
    "ceipt",
    "imnps",
    "ae",
];

/// Words of the trade that have digits in them.
static TERMS: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i-u)(?:sha|md|utf|base|u?int|float|bytes|aes|rsa|[hre]s|crc|pkcs|blake|ipv|win)[-_]?",
        r"(?:512|384|256|224|128|2048|4096|64|58|32|16|12|[1-8])",
        r"|oauth[12]|argon2|pbkdf2|ed25519|x509|auth0|i18n|k8s|ec2|2fa|b64",
        r"|(?:\b|_)(?:v[0-9]|s3|[uif](?:8|16|32|64))(?:\b|_)",
    ))
});

impl Demand {
    pub(super) fn is_met_by(self, value: &str) -> bool {
        if is_placeholder(value) {
            return false;
        }
        if value.contains(char::is_whitespace) {
            return self == Self::Anything && is_passphrase(value);
        }
        match self {
            Self::Anything => {
                value.len() >= 4
                    && !is_name(value)
                    && !is_among(&value.to_ascii_lowercase(), DESCRIPTIONS)
            }
            Self::NotLabel => {
                let is_number = value.len() >= 4 && value.bytes().all(|it| it.is_ascii_digit());
                is_number || Self::NotWords.is_met_by(value)
            }
            Self::NotWords => {
                let is_mixed =
                    value.contains(|c: char| c.is_ascii_alphabetic()) && !is_words(value);
                is_random(value) || value.len() >= 6 && is_mixed && !is_name(value)
            }
            Self::Opaque => is_opaque(value),
            Self::Random => value.len() >= 16 && is_random(value) && !has_words(value),
        }
    }
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_passphrase(value: &str) -> bool {
    let lower = value.to_lowercase();
    value.starts_with(|c: char| c.is_ascii_alphanumeric())
        && value.is_ascii()
        && !value.ends_with([' ', '.', ':', '?'])
        && !lower.contains("pass")
        && !lower.split([' ', ',']).any(|word| is_among(word, PROSE))
}

/// Stands for a value that comes from elsewhere.
pub(super) fn is_placeholder(value: &str) -> bool {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"^(?:\$[A-Za-z_][A-Za-z_.:]*[0-9]?|\$[0-9@*]|%[\w.]+%|%[-+#0-9.]*[a-z]|@[A-Za-z_.]+@?",
            r"|<[^>]*>|\[[\w .-]*\]|__\w+__|[$#%]?\{+[\w .:-]*|\$\([\w .:/-]*|<%.*)$",
            // As a program prints a secret that it hides: `Secret('****')`.
            r#"|^(?:\w+\()?b?['"][*•]*['"]\)?$"#,
            r"|[$#]\{[\w. !\[\]'\x22:-]+[}(|?]|\{\{|\{[\w.!:\[\]'\x22]*\}|\$\([\w-]+[ )]|\\\(\w|%\(\w+\)s",
        ))
    });
    static CALL_OR_VERSION: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^(?:[A-Za-z_]+(?:\.[A-Za-z_]+)+\(\)|[~^]?[0-9]{1,2}(?:\.[0-9]{1,3}){2})$")
    });
    const PLACES: [&str; 10] =
        ["your", "/", "./", "../", "~/", "http:", "https:", "file:", "arn:", "op://"];
    let lower = value.to_ascii_lowercase();
    let is_place = PLACES.iter().any(|start| lower.starts_with(start)) || value.contains("://");
    // A random value has a pair of braces now and then.
    let is_noise =
        || value.len() >= 12 && is_random(value) && !has_words(value) && !value.contains("***");
    // Its host's digits make an address look random, and a short path can hold no secret.
    let path = value.split_once("://").filter(|_| !value.contains('@')).map(|(_, rest)| rest);
    let path = path.map(|rest| rest.split_once(['/', '?']).map_or("", |(_, path)| path));
    lower.chars().all(|c| "x*.-_•".contains(c))
        || CALL_OR_VERSION.is_match(value)
        // A form's rules, as in `required|min:8`.
        || value.split_once('|').is_some_and(|(first, _)| is_among(first, DESCRIPTIONS))
        || path.is_some_and(|path| path.len() < 12)
        || (is_place || REFERENCE.is_match(value)) && !is_noise()
}

/// The name of a field, header or variable that holds a secret.
pub(super) fn is_name(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    // Forms call their two fields `password1` and `password2`.
    is_words(value.strip_suffix(['1', '2']).unwrap_or(value))
        && ["pass", "pwd", "token", "secret", "key"].iter().any(|word| lower.contains(word))
}

/// Made of words alone, as `sha256_hex` is and `hunter2` is not.
pub(super) fn is_words(value: &str) -> bool {
    let is_plain = |c: char| c.is_alphabetic() || "_-.:/".contains(c);
    TERMS.replace_all(value, "_").chars().all(is_plain) && !is_random(value)
}

/// Not made of words alone, and no number or date.
pub(super) fn is_opaque(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let has_letter = value.contains(|c: char| c.is_ascii_alphabetic());
    is_random(value) || value.len() >= 8 && digits >= 2 && has_letter && !is_words(value)
}

/// Whether many of its neighbouring characters are seldom neighbours in words.
pub(super) fn is_random(value: &str) -> bool {
    let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if value.len() < 12 || !value.is_ascii() || is_hex && looks_random(value) {
        return is_hex && value.len() >= 16;
    }
    // A name in lower case, however odd its abbreviations. Generated values have digits or capitals.
    let is_in_name = |byte: u8| byte.is_ascii_lowercase() || b"_.()".contains(&byte);
    if value.contains(['_', '.']) && value.bytes().all(is_in_name) {
        return false;
    }
    let (mut oddness, mut pairs) = (0, 0);
    for pair in TERMS.replace_all(value, "_").as_bytes().windows(2) {
        let is_separator = |byte: &u8| b"_-./: ".contains(byte);
        if !pair.iter().any(is_separator) {
            oddness += oddness_of(pair[0], pair[1]);
            pairs += 1;
        }
    }
    pairs >= 8 && oddness * 2 > pairs && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// 0 for what is usual inside a word, 1 for what is usual inside a name, and 2 for the rest.
fn oddness_of(before: u8, after: u8) -> usize {
    let is_hump = before.is_ascii_lowercase() && after.is_ascii_uppercase();
    if is_hump || before.is_ascii_digit() && after.is_ascii_digit() {
        return 1;
    }
    let letter = before.to_ascii_lowercase().wrapping_sub(b'a');
    let followers = FOLLOWERS.get(usize::from(letter)).unwrap_or(&"");
    if followers.as_bytes().contains(&after.to_ascii_lowercase()) { 0 } else { 2 }
}

/// Whether half of it is in words of four letters or more, as in a path or a call.
pub(super) fn has_words(value: &str) -> bool {
    let is_word = |word: &&String| {
        let odd = word.as_bytes().windows(2).filter(|pair| oddness_of(pair[0], pair[1]) > 0);
        word.len() >= 4 && odd.count() <= word.len() / 6
    };
    let in_words: usize = super::names::words(value).iter().filter(is_word).map(String::len).sum();
    2 * in_words >= value.bytes().filter(u8::is_ascii_alphanumeric).count()
}
