//! Default models and list prices.

use super::Role;
use crate::config::{Price, Provider, Settings};
use crate::finding::Usage;

/// The model that plays `role`. Empty where the provider is left to choose.
pub fn model_name(settings: &Settings, role: Role) -> String {
    let default = match settings.provider {
        Provider::Anthropic => Some("claude-sonnet-5-6"),
        Provider::Openai => Some("gpt-6.2-sol"),
        Provider::Gemini => Some("gemini-4-hydrogen"),
        Provider::Ollama => Some("qwen3-coder"),
        _ => None,
    };
    let special = match role {
        Role::Review => None,
        Role::Verify => settings.verify_model.as_deref(),
        Role::Light => settings.light_model.as_deref(),
    };
    let names = [special, settings.model.as_deref(), default];
    names.into_iter().flatten().map(str::trim).find(|name| !name.is_empty()).unwrap_or("").into()
}

/// Whether every model in use has a known price, without which no budget in dollars can hold.
pub fn has_prices(settings: &Settings) -> bool {
    let is_priced = |role| Tariff::of(settings, &model_name(settings, role)).0.is_some();
    let roles = [Role::Review, Role::Verify, Role::Light];
    // An agent program is paid for by a plan.
    settings.provider == Provider::None
        || !settings.provider.is_program() && roles.into_iter().all(is_priced)
}

/// Token counts as a provider bills them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    /// The whole prompt, cached or not.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// What the provider itself says the request cost.
    pub cost_usd: Option<f64>,
}

/// A prompt of more than `.0` tokens multiplies the input prices by `.1` and the output's by `.2`.
type Surcharge = (u64, f64, f64);

const FLAT: Surcharge = (u64::MAX, 1.0, 1.0);
const GPT: Surcharge = (272_000, 2.0, 1.5);

/// US dollars per million tokens, December 2026: input, cache read, cache write, output.
const LIST: &[(&str, [f64; 4], Surcharge)] = &[
    ("claude-fable-5-2", [8.0, 0.2, 10.0, 40.0], FLAT),
    ("claude-opus-5-6", [4.0, 0.2, 5.0, 20.0], FLAT),
    ("claude-opus-5-5", [4.0, 0.2, 5.0, 20.0], FLAT),
    ("claude-sonnet-5-6", [2.0, 0.1, 2.5, 10.0], FLAT),
    ("claude-sonnet-5-5", [2.0, 0.1, 2.5, 10.0], FLAT),
    ("claude-haiku-5-5", [0.1, 0.01, 0.125, 0.5], (100_000, 5.0, 5.0)),
    ("claude-haiku-4-5", [1.0, 0.1, 1.25, 5.0], FLAT),
    ("gpt-6.3-astra", [8.0, 0.4, 10.0, 40.0], GPT),
    ("gpt-6.2-astra", [8.0, 0.4, 10.0, 40.0], GPT),
    ("gpt-6.2-sol", [2.0, 0.1, 2.5, 10.0], GPT),
    ("gpt-6.1-terra", [1.0, 0.05, 1.25, 5.0], GPT),
    ("gpt-6-luna", [0.1, 0.01, 0.125, 0.5], GPT),
    ("gemini-4-carbon", [4.0, 0.2, 4.0, 20.0], FLAT),
    ("gemini-4-hydrogen", [1.5, 0.075, 1.5, 7.5], FLAT),
    ("gemini-3.8-flash", [0.75, 0.075, 0.75, 3.75], FLAT),
    ("gemini-3.5-flash-lite", [0.3, 0.03, 0.3, 2.5], FLAT),
];

/// A model's prices, where they are known.
#[derive(Clone, Copy, Debug)]
pub struct Tariff(Option<([f64; 4], Surcharge)>);

impl Tariff {
    pub fn of(settings: &Settings, model: &str) -> Self {
        if let Some(&Price { input, output, cache_read, cache_write }) = settings.prices.get(model)
        {
            let prices = [input, cache_read.unwrap_or(input), cache_write.unwrap_or(input), output];
            return Self(Some((prices.map(|price| price.max(0.0)), FLAT)));
        }
        // Gateways put a vendor in front, add a date, and write versions with dots or dashes.
        let plain = |name: &str| name.to_ascii_lowercase().replace('.', "-");
        let model = plain(model);
        let listed = LIST.iter().find(|(name, ..)| {
            model.split_once(&plain(name)).is_some_and(|(_, rest)| {
                rest.is_empty() || rest.starts_with("-20") || rest.starts_with('@')
            })
        });
        Self(listed.map(|&(_, prices, surcharge)| (prices, surcharge)))
    }

    /// Dollars per token, in the order of `LIST`, for a prompt of this size.
    fn rates(self, prompt: u64) -> Option<[f64; 4]> {
        let ([input, read, write, output], (above, on_input, on_output)) = self.0?;
        let (i, o) = if prompt > above { (on_input, on_output) } else { (1.0, 1.0) };
        Some([input * i, read * i, write * i, output * o].map(|price| price / 1e6))
    }

    /// The most that one input token and one output token can cost.
    pub fn dearest(self, prompt: u64) -> Option<(f64, f64)> {
        self.rates(prompt).map(|[input, _, write, output]| (input.max(write), output))
    }

    pub fn usage(self, tokens: Tokens) -> Usage {
        let read = tokens.cache_read.min(tokens.input);
        let written = tokens.cache_write.min(tokens.input - read);
        let counts = [tokens.input - read - written, read, written, tokens.output];
        let listed = self
            .rates(tokens.input)
            .map(|rates| rates.iter().zip(counts).map(|(rate, count)| rate * count as f64).sum());
        Usage {
            requests: 1,
            input_tokens: tokens.input,
            cached_tokens: read,
            output_tokens: tokens.output,
            cost_usd: tokens.cost_usd.or(listed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cents(settings: &Settings, model: &str, input: u64) -> Option<f64> {
        let tokens =
            Tokens { input, cache_read: 50_000, cache_write: 20_000, output: 2000, cost_usd: None };
        let cost = Tariff::of(settings, model).usage(tokens).cost_usd;
        cost.map(|usd| (usd * 1e4).round() / 100.0)
    }

    #[test]
    fn each_kind_of_token_has_its_price_under_any_spelling_of_the_model() {
        let settings = Settings::default();
        for name in [
            "claude-sonnet-5-5",
            "anthropic/claude-sonnet-5.5",
            "us.anthropic.claude-sonnet-5-5-20260901",
        ] {
            assert_eq!(cents(&settings, name, 80_000), Some(9.5), "{name}");
        }
        assert_eq!(cents(&settings, "gpt-6.2-sol", 300_000), Some(106.0));
        assert_eq!(cents(&settings, "gpt-6.2-sol-pro", 80_000), None);
    }

    #[test]
    fn a_price_in_the_settings_wins() {
        let price = Price { input: 1.0, output: 5.0, cache_read: None, cache_write: None };
        let prices = [("gpt-6.2-sol".to_owned(), price)].into();
        assert_eq!(
            cents(&Settings { prices, ..Settings::default() }, "gpt-6.2-sol", 80_000),
            Some(9.0)
        );
    }

    #[test]
    fn every_hosted_default_has_a_price() {
        for provider in [Provider::Anthropic, Provider::Openai, Provider::Gemini] {
            let settings = Settings { provider, ..Settings::default() };
            let model = model_name(&settings, Role::Verify);
            assert!(cents(&settings, &model, 80_000).is_some(), "{model}");
        }
    }
}
