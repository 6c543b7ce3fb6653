//! MiniLM on candle-transformers. Prints the median milliseconds of one batch.

use std::{num::NonZeroUsize, path::PathBuf, time::Instant};

use anyhow::Result;
use candle_core::{DType, Device, Tensor, safetensors};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// A folder with config.json and model.safetensors
    model: PathBuf,
    /// The file that tensorlift's example saved. The embeddings must agree with those in it
    batch: PathBuf,
    #[arg(long, default_value = "1")]
    threads: NonZeroUsize,
    #[arg(long, default_value = "5")]
    repeat: NonZeroUsize,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // SAFETY: no thread has been started.
    unsafe { rust_peers::set_up(arguments.threads.get()) };
    let config = serde_json::from_slice(&std::fs::read(arguments.model.join("config.json"))?)?;
    let weights = safetensors::load(arguments.model.join("model.safetensors"), &Device::Cpu)?;
    let model = BertModel::load(VarBuilder::from_tensors(weights, DType::F32, &Device::Cpu), &config)?;

    let batch = safetensors::load(&arguments.batch, &Device::Cpu)?;
    let (ids, mask) = (&batch["ids"], &batch["mask"]);
    let embed = || -> Result<Tensor> {
        let x = model.forward(ids, &ids.zeros_like()?, Some(mask))?;
        let pooled = x.broadcast_mul(&mask.to_dtype(DType::F32)?.unsqueeze(2)?)?.sum(1)?;
        Ok(pooled.broadcast_div(&pooled.sqr()?.sum_keepdim(1)?.sqrt()?)?)
    };
    let difference = (embed()? - &batch["embeddings"])?.abs()?.max_all()?.to_scalar::<f32>()?;
    anyhow::ensure!(difference < 1e-4, "the embeddings differ by {difference}");

    let timed = |_| {
        let start = Instant::now();
        embed().map(|_| start.elapsed().as_secs_f64() * 1e3)
    };
    println!("median: {:.3} ms", rust_peers::median((0..arguments.repeat.get()).map(timed).collect::<Result<_>>()?));
    Ok(())
}
