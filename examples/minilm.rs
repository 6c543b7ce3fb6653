//! Sentence embeddings from all-MiniLM-L6-v2, written wholly on `Tensor`.
//!
//!     cargo run --release --features minilm --example minilm -- "A cat sits." "A kitten rests." "Stocks fell."

use std::{
    error::Error,
    path::{Path, PathBuf},
    time::Instant,
};

use clap::Parser;
use hf_hub::HFClientSync;
use tensorlift::{Engine, Result, Tensor, io, s};
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

const LAYERS: usize = 6;
const HEADS: usize = 12;
const WIDTH: usize = 384;
const MOST_TOKENS: usize = 256;

type Failure = Box<dyn Error + Send + Sync>;

/// Prints how alike sentences are: the cosine of each pair of embeddings.
#[derive(Parser)]
struct Arguments {
    /// Each is cut after 256 tokens
    #[arg(required = true)]
    sentences: Vec<String>,
    /// A name on the model hub, or a folder with model.safetensors and tokenizer.json
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,
    /// 0 is one for each core
    #[arg(long, default_value_t = 0)]
    threads: usize,
    /// Runs this many more times, and reports the median time
    #[arg(long, default_value_t = 0)]
    repeat: usize,
    /// Saves the embeddings, token ids and mask to a .safetensors file
    #[arg(short, long)]
    output: Option<PathBuf>,
}

/// The parameters of a linear layer or a layer norm.
struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Affine {
    fn load(file: &io::TensorFile, name: &str) -> Result<Self> {
        Ok(Self { weight: file.get(&format!("{name}.weight"))?, bias: file.get(&format!("{name}.bias"))? })
    }

    fn linear(&self, x: &Tensor) -> Tensor {
        x.matmul(self.weight.t()) + &self.bias
    }

    fn norm(&self, x: Tensor) -> Tensor {
        x.layer_norm(&self.weight, &self.bias, 1e-12)
    }
}

struct Layer {
    query: Affine,
    key: Affine,
    value: Affine,
    merge: Affine,
    attention_norm: Affine,
    up: Affine,
    down: Affine,
    output_norm: Affine,
}

impl Layer {
    fn load(file: &io::TensorFile, index: usize) -> Result<Self> {
        let part = |name| Affine::load(file, &format!("encoder.layer.{index}.{name}"));
        Ok(Self {
            query: part("attention.self.query")?,
            key: part("attention.self.key")?,
            value: part("attention.self.value")?,
            merge: part("attention.output.dense")?,
            attention_norm: part("attention.output.LayerNorm")?,
            up: part("intermediate.dense")?,
            down: part("output.dense")?,
            output_norm: part("output.LayerNorm")?,
        })
    }

    /// `x` is `[sentences, tokens, WIDTH]`, and `padding` is added to every row of attention scores.
    fn forward(&self, x: &Tensor, padding: &Tensor) -> Result<Tensor> {
        let (shape, head) = (x.shape()?, WIDTH / HEADS);
        let heads = |part: &Affine| part.linear(x).reshape(&[shape[0], shape[1], HEADS, head]).swapaxes(1, 2);
        let scores = heads(&self.query).matmul(heads(&self.key).swapaxes(2, 3)) * (head as f64).sqrt().recip();
        let attended = (scores + padding).softmax(-1).matmul(heads(&self.value)).swapaxes(1, 2).reshape(shape);
        let x = self.attention_norm.norm(self.merge.linear(&attended) + x);
        Ok(self.output_norm.norm(self.down.linear(&self.up.linear(&x).gelu()) + &x))
    }
}

struct MiniLm {
    words: Tensor,
    positions: Tensor,
    segments: Tensor,
    norm: Affine,
    layers: Vec<Layer>,
}

impl MiniLm {
    fn load(file: &io::TensorFile) -> Result<Self> {
        Ok(Self {
            words: file.get("embeddings.word_embeddings.weight")?,
            positions: file.get("embeddings.position_embeddings.weight")?,
            segments: file.get("embeddings.token_type_embeddings.weight")?,
            norm: Affine::load(file, "embeddings.LayerNorm")?,
            layers: (0..LAYERS).map(|index| Layer::load(file, index)).collect::<Result<_>>()?,
        })
    }

    /// A unit vector for each row of `ids`. `mask` is 0 on padding. Nothing is computed until the result is needed.
    fn embed(&self, ids: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let tokens = ids.shape()?[1];
        let x = self.words.take(ids, 0) + self.segments.slice(s![0]) + self.positions.slice(s![..tokens]);
        let mask = mask.cast(x.dtype()?);
        let padding = mask.log().expand_dims([1, 2]);
        let x = self.layers.iter().try_fold(self.norm.norm(x), |x, layer| layer.forward(&x, &padding))?;
        let pooled = (x * mask.expand_dims(-1)).sum(1, false);
        Ok(&pooled / pooled.square().sum(-1, true).sqrt())
    }
}

fn locate(model: &str, file: &str) -> Result<PathBuf, Failure> {
    if Path::new(model).is_dir() {
        return Ok(Path::new(model).join(file));
    }
    let (owner, name) = hf_hub::split_id(model);
    Ok(HFClientSync::new()?.model(owner, name).download_file().filename(file).send()?)
}

/// The token ids and the mask, padded to the longest sentence.
fn tokenize(model: &str, sentences: &[String]) -> Result<(Tensor, Tensor), Failure> {
    let path = locate(model, "tokenizer.json")?;
    let mut tokenizer = Tokenizer::from_file(&path).map_err(|cause| format!("cannot read {path:?}: {cause}"))?;
    tokenizer.with_padding(Some(PaddingParams::default()));
    tokenizer.with_truncation(Some(TruncationParams { max_length: MOST_TOKENS, ..Default::default() }))?;
    let rows = tokenizer.encode_batch(sentences.to_vec(), true)?;
    let table = |field: fn(&Encoding) -> &[u32]| {
        Tensor::from_vec(rows.iter().flat_map(field).copied().collect(), &[rows.len(), rows[0].len()])
    };
    Ok((table(Encoding::get_ids), table(Encoding::get_attention_mask)))
}

fn run(arguments: Arguments) -> Result<(), Failure> {
    let engine = Engine::builder().threads(arguments.threads).build()?;
    let (ids, mask) = tokenize(&arguments.model, &arguments.sentences)?;
    // SAFETY: nothing writes to a model's file while it runs.
    let weights = unsafe { io::TensorFile::map(&engine, locate(&arguments.model, "model.safetensors")?)? };
    let model = MiniLm::load(&weights)?;

    let timed = || -> Result<_> {
        let start = Instant::now();
        Ok((model.embed(&ids, &mask)?.eval_on(&engine)?, start.elapsed().as_secs_f64() * 1e3))
    };
    let (embeddings, first) = timed()?;
    eprintln!("{:?} tokens: {first:.3} ms, with {} kernels compiled", ids.shape()?, engine.cache_stats().compiles);
    let mut times = (0..arguments.repeat).map(|_| Ok(timed()?.1)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    if let Some(median) = times.get(times.len() / 2) {
        eprintln!("median: {median:.3} ms");
    }

    let cosines = embeddings.matmul(embeddings.t()).eval_on(&engine)?;
    for (row, sentence) in cosines.as_slice::<f32>()?.chunks(arguments.sentences.len()).zip(&arguments.sentences) {
        row.iter().for_each(|cosine| print!("{cosine:6.3} "));
        println!(" {sentence:?}");
    }
    if let Some(path) = arguments.output {
        io::save(&engine, path, &[("embeddings", embeddings), ("ids", ids), ("mask", mask)])?;
    }
    Ok(())
}

fn main() {
    if let Err(error) = run(Arguments::parse()) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
