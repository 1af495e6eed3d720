//! Common kinds of defect, and the many ways in which reviewers say them.

use std::sync::LazyLock;

use regex::RegexSet;

/// One pattern for each kind, over lower-case words with identifiers split and one space between.
const PATTERNS: &[&str] = &[
    r"(divi\w+|modulo|div) (\w+ ){0,2}by (zero|0)|zero divi\w+|(denominator|divisor) (\w+ ){0,3}(zero|0)",
    r"truncat\w+|(integer|floor) divi\w+|round(s|ed|ing)|precision|fraction\w*",
    r"null|nil|none|undefined|npe|nullable|nullptr|nullish",
    r"out of (bounds|range)|index error|off by one|past the end|overrun\w*|(one|1) too (many|few|far)|last (element|item)",
    r"overflow\w*|underflow\w*|wraps? around",
    r"key error|missing key|key (\w+ )?(missing|absent)",
    r"race|races|racy|toctou|thread (un)?safe\w*|unsynchroni[sz]ed|(non |not )atomic\w*|concurrent\w*|without (\w+ ){0,2}(lock|mutex)",
    r"deadlock\w*|lock order\w*",
    r"(never|not|isn t) (\w+ )?(closed|released|freed|disposed)|unclosed|(resource|memory|handle|descriptor|connection|file|socket|goroutine) (is )?leak\w*|leaks? (\w+ ){0,2}(memory|handle|descriptor|connection|socket)|left open",
    r"use after free|double free|dangling|freed twice",
    r"(not|never|un|missing|without|isn t) ?await\w*|fire and forget|floating promise|unhandled (promise )?rejection",
    r"swallow\w*|(error|exception|failure|result)s? (\w+ ){0,2}(ignored|discarded|dropped|unchecked|suppressed)|(ignor|discard|suppress)\w+ (\w+ ){0,2}(error|exception|failure)s?",
    r"sql injection|sqli|parameteri[sz]ed|(interpolat|concatenat)\w+ (\w+ ){0,3}(sql|query)",
    r"(command|shell) injection|arbitrary (shell )?commands?|shell metacharacters?",
    r"xss|cross site scripting|(html|script) injection|unescaped html",
    r"ssrf|server side request forgery",
    r"csrf|cross site request forgery",
    r"(path|directory) traversal|escapes? the (\w+ )?(directory|folder|root)",
    r"unauthori[sz]ed|unauthenticated|authori[sz]ation|access control|permission check|privilege\w*",
    r"hard ?coded (\w+ )?(secret|password|credential|key|token)s?",
    r"timing (attack|side)|constant time",
    r"(infinite|endless|unbounded) (loop|recursion)|never (terminates|ends|exits)|(loops?|spins?|recurses) forever",
    r"(no|without|missing|lacks) (a )?time ?out|(hang|block|wait)s? (forever|indefinitely)",
    r"n 1 quer\w+|quadratic|quer\w+ (per|for each|in a loop|inside)",
    r"typo|typos|misspel\w+|spelling",
    r"unused|dead code|unreachable|never (used|read|called|reached)",
    r"invert\w+|negat(ed|ion)|reversed|opposite|backwards|flipped|swapped",
    r"case (in)?sensitiv\w+|lower ?cas\w+|upper ?cas\w+",
    r"mutable default|evaluated (only )?once|(import|definition) time|shared (\w+ )?(between|across) (\w+ )?(calls|instances)",
    r"stale|outdated|invalidat\w+",
    r"time ?zones?|utc|naive date\w*",
    r"uninitiali[sz]ed|unbound local|before (assignment|initiali[sz]ation)",
];

/// The kinds of defect that a text names.
pub fn named_in(words: &str) -> Vec<usize> {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| {
        let patterns = PATTERNS
            .iter()
            .map(|kind| format!("(?:^| )(?:{})(?: |$)", kind.replace(r"\w", "[a-z0-9]")));
        RegexSet::new(patterns).unwrap_or_else(|_| RegexSet::empty())
    });
    SET.matches(words).into_iter().collect()
}
