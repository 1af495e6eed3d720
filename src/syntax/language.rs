//! Which grammar reads a file.

use crate::text::{RepoPath, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Bash,
    C,
    Cpp,
    CSharp,
    Go,
    Java,
    /// With JSX.
    JavaScript,
    Php,
    Python,
    Ruby,
    Rust,
    Tsx,
    TypeScript,
}

impl Language {
    pub fn detect(path: &RepoPath, source: &Source) -> Option<Self> {
        Self::by_extension(&path.extension(), source)
            .or_else(|| Self::by_name(&path.file_name().to_ascii_lowercase()))
            .or_else(|| Self::by_shebang(source.line(0)))
    }

    /// JavaScript or one of its typed dialects.
    pub fn is_ecmascript(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    pub(super) fn grammar(self) -> tree_sitter::Language {
        tree_sitter::Language::new(match self {
            Self::Bash => tree_sitter_bash::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        })
    }

    fn by_extension(extension: &str, source: &Source) -> Option<Self> {
        Some(match extension {
            "sh" | "bash" => Self::Bash,
            "h" if has_cpp_keywords(source) => Self::Cpp,
            "c" | "h" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" | "ipp" | "tpp" => {
                Self::Cpp
            }
            "cs" | "csx" => Self::CSharp,
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "php" | "phtml" => Self::Php,
            "py" | "pyi" | "pyw" => Self::Python,
            "rb" | "rake" | "gemspec" | "ru" => Self::Ruby,
            "rs" => Self::Rust,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }

    fn by_name(name: &str) -> Option<Self> {
        Some(match name {
            ".bashrc" | ".bash_profile" | ".profile" | ".envrc" | "pkgbuild" => Self::Bash,
            "sconstruct" | "sconscript" => Self::Python,
            "gemfile" | "rakefile" | "vagrantfile" | "podfile" | "brewfile" => Self::Ruby,
            _ => return None,
        })
    }

    fn by_shebang(line: &str) -> Option<Self> {
        let program = (line.strip_prefix("#!")?.split_whitespace())
            .filter_map(|word| word.rsplit('/').next())
            .find(|word| *word != "env" && !word.starts_with('-') && !word.contains('='))?;
        Some(match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "dash" | "ash" | "ksh" => Self::Bash,
            "node" | "nodejs" => Self::JavaScript,
            "php" => Self::Php,
            "python" | "pypy" => Self::Python,
            "ruby" => Self::Ruby,
            "deno" | "bun" | "tsx" | "ts-node" => Self::TypeScript,
            _ => return None,
        })
    }
}

/// C and C++ share `.h`.
fn has_cpp_keywords(source: &Source) -> bool {
    const STARTS: [&str; 6] = ["class ", "namespace ", "template", "public:", "using ", "virtual "];
    source.as_str().lines().any(|line| STARTS.iter().any(|it| line.trim_start().starts_with(it)))
}
