//! Keys that their issuers mark with a prefix.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::{Secret, is_fake};

struct KeyFormat {
    kind: &'static str,
    /// One of these stands in every match.
    keywords: &'static [&'static str],
    /// `\w` and `\b` are ASCII. Group 1, if there is one, is the secret part.
    pattern: &'static str,
    /// False for formats that are mostly met as harmless samples, or that other text can have.
    reported: bool,
}

type StaticText = &'static str;

const fn report(
    kind: StaticText,
    keywords: &'static [StaticText],
    pattern: StaticText,
) -> KeyFormat {
    KeyFormat { kind, keywords, pattern, reported: true }
}

const fn mask(kind: StaticText, keywords: &'static [StaticText], pattern: StaticText) -> KeyFormat {
    KeyFormat { kind, keywords, pattern, reported: false }
}

#[rustfmt::skip]
const FORMATS: &[KeyFormat] = &[
    report("AWS access key", &["AKIA", "ASIA"], r"A[KS]IA[A-Z0-9]{16}\b"),
    report("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_[[:alnum:]]{36,}"),
    report("GitHub token", &["github_pat_"], r"github_pat_\w{60,}"),
    report("GitLab token", &["glpat-", "gldt-", "glrt-", "glptt-"], r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?"),
    report("Slack token", &["xox", "xapp-"], r"(?:xox[abeprs]|xapp)-[0-9]+-[[:alnum:]-]{20,}"),
    report("Slack webhook", &["hooks.slack.com"], r"hooks\.slack\.com/services/T\w+/B\w+/([[:alnum:]]{20,})"),
    report("Discord webhook", &["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/[0-9]+/([\w-]{60,})"),
    report("Stripe key", &["k_live_"], r"[sr]k_live_[[:alnum:]]{20,}"),
    mask("Stripe test key", &["k_test_"], r"[sr]k_test_[[:alnum:]]{20,}"),
    mask("webhook secret", &["whsec_"], r"whsec_[[:alnum:]+/=]{24,}"),
    report("Anthropic key", &["sk-ant-"], r"sk-ant-[a-z]+[0-9]{2}-[\w-]{32,}"),
    report("OpenAI key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], r"sk-(?:proj|svcacct|admin)-[\w-]{40,}"),
    report("OpenAI key", &["T3BlbkFJ"], r"sk-[[:alnum:]]{20}T3BlbkFJ[[:alnum:]]{20}"),
    report("OpenRouter key", &["sk-or-v1-"], r"sk-or-v1-[0-9a-f]{64}"),
    mask("API key", &["sk-"], r"sk-(?:[[:alnum:]]+-){0,3}[[:alnum:]]{20}[\w-]*"),
    report("Groq key", &["gsk_"], r"gsk_[[:alnum:]]{48,}"),
    report("xAI key", &["xai-"], r"xai-[[:alnum:]]{70,}"),
    report("Hugging Face token", &["hf_"], r"hf_[[:alnum:]]{34,}"),
    report("Google API key", &["AIza"], r"AIza[\w-]{35,}"),
    // Programs that users install must ship theirs, and Google does not count those as secret.
    mask("Google client secret", &["GOCSPX-"], r"GOCSPX-[\w-]{28,}"),
    mask("Google access token", &["ya29."], r"ya29\.[\w.-]{30,}"),
    report("Azure storage key", &["AccountKey="], r"AccountKey=([[:alnum:]+/]{86}==)"),
    report("npm token", &["npm_"], r"npm_[[:alnum:]]{36,}"),
    report("PyPI token", &["pypi-AgE"], r"pypi-AgE[\w-]{50,}"),
    report("RubyGems key", &["rubygems_"], r"rubygems_[0-9a-f]{48}"),
    report("Docker Hub token", &["dckr_pat_"], r"dckr_pat_[\w-]{27,}"),
    report("SendGrid key", &["SG."], r"SG\.[\w-]{22}\.[\w-]{43,}"),
    report("Shopify token", &["shpat_", "shpca_", "shppa_", "shpss_"], r"shp(?:at|ca|pa|ss)_[[:xdigit:]]{32,}"),
    report("DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], r"do[opr]_v1_[0-9a-f]{64}"),
    report("Databricks token", &["dapi"], r"dapi[0-9a-f]{32}\b"),
    report("Vault token", &["hvs.", "hvb."], r"hv[sb]\.[\w-]{90,}"),
    report("Linear key", &["lin_api_"], r"lin_api_[[:alnum:]]{40,}"),
    report("Atlassian token", &["ATATT3"], r"ATATT3[\w=-]{100,}"),
    report("Grafana token", &["glsa_"], r"glsa_[[:alnum:]]{32}_[[:xdigit:]]{8}"),
    report("age identity", &["AGE-SECRET-KEY-1"], r"AGE-SECRET-KEY-1([A-Z0-9]{58})"),
    mask("Telegram bot token", &[":AA"], r"(?:bot)?([0-9]{8,10}:AA[\w-]{33,})"),
    mask("JSON web token", &[".eyJ"], r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
];

/// What may stand before a key: no letter or digit, unless it ends an escape such as `\n` or `%3D`.
const EDGE: &str = r"(?:^|[^[:alnum:]]|\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2})";

/// The storage emulator's key, which is the same everywhere and printed in its manual.
const AZURE_EMULATOR: &str = "Eby8vdM02xNO";

pub(super) fn scan(text: &str) -> Vec<Secret> {
    static KEYWORDS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let (keywords, owners): (Vec<&str>, Vec<usize>) = (FORMATS.iter().enumerate())
            .flat_map(|(index, format)| format.keywords.iter().map(move |word| (*word, index)))
            .unzip();
        (AhoCorasick::new(keywords).expect("a few short keywords"), owners)
    });
    let (keywords, owners) = &*KEYWORDS;
    let mut present = [false; FORMATS.len()];
    for hit in keywords.find_overlapping_iter(text) {
        present[owners[hit.pattern().as_usize()]] = true;
    }
    let mut found = Vec::new();
    for (index, format) in FORMATS.iter().enumerate().filter(|(index, _)| present[*index]) {
        for groups in regex(index).captures_iter(text) {
            let Some(key) = groups.get(2).or(groups.get(1)) else { continue };
            let well_known = format.reported && is_plausible(key.as_str());
            found.push(Secret { span: key.range(), kind: format.kind, well_known });
        }
    }
    found
}

fn is_plausible(key: &str) -> bool {
    // Random text has capitals or digits after its prefix; a long name in lower case has neither.
    let tail = key.get(key.len() / 3..).unwrap_or(key);
    let mixed = tail.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    mixed && !is_fake(key) && !key.starts_with(AZURE_EMULATOR)
}

fn regex(index: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];
    COMPILED[index].get_or_init(|| {
        Regex::new(&format!("{EDGE}((?-u:{}))", FORMATS[index].pattern)).expect("a tested pattern")
    })
}

#[test]
fn every_pattern_compiles() {
    for index in 0..FORMATS.len() {
        assert!(regex(index).captures_len() <= 3);
    }
}
