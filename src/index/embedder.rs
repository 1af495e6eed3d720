//! all-MiniLM-L6-v2, in process.

use std::path::Path;

use anyhow::{Error, Result};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use tokenizers::{Tokenizer, TruncationParams};

use super::Embedder;

/// The length that the model was trained on.
const MAX_TOKENS: usize = 128;

struct MiniLm {
    model: BertModel,
    tokenizer: Tokenizer,
}

pub(super) fn load(dir: &Path) -> Result<Box<dyn Embedder>> {
    let config = serde_json::from_slice(&std::fs::read(dir.join("config.json"))?)?;
    let weights = std::fs::read(dir.join("model.safetensors"))?;
    let model = BertModel::load(
        VarBuilder::from_buffered_safetensors(weights, DTYPE, &Device::Cpu)?,
        &config,
    )?;
    let mut tokenizer = Tokenizer::from_file(dir.join("tokenizer.json")).map_err(Error::msg)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::msg)?;
    Ok(Box::new(MiniLm { model, tokenizer }))
}

impl Embedder for MiniLm {
    fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode(text, true).map_err(Error::msg)?;
        let ids = Tensor::new(encoding.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let mean = self.model.forward(&ids, &ids.zeros_like()?, None)?.mean(1)?.squeeze(0)?;
        Ok(mean.broadcast_div(&mean.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?)
    }
}
