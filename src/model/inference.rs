//! Runs a model's weights with `rten`.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};

/// The input that has 1 for each token of a text, and 0 for the padding after it.
const MASK: &str = "attention_mask";
/// Text, token and dimension.
const OUTPUT_RANK: usize = 3;

static ONE_THREAD: OnceLock<Arc<ThreadPool>> = OnceLock::new();

/// From now on, inference leaves the other cores alone.
pub fn keep_to_one_thread() {
    ONE_THREAD.get_or_init(|| ThreadPool::with_num_threads(1).into());
}

/// Prepacking makes a second copy of the weights, laid out for multiplying. That halves the time
/// of a short text, which pays from the second text on.
pub fn load(path: &str, prepacks: bool) -> Result<Model> {
    let mut options = ModelOptions::with_all_ops();
    Ok(options.prepack_weights(prepacks).load_file(path)?)
}

/// A number for each token of each text. The texts are padded to one length.
pub struct Input<'a> {
    pub name: &'a str,
    pub numbers: &'a [i64],
}

/// A vector for each token of each text. Those of the padding are zero.
pub struct Output {
    pub shape: [usize; OUTPUT_RANK],
    pub floats: Vec<f32>,
}

/// Runs each text by itself, without its padding, and as many at once as there are cores.
///
/// That wastes no work on padding, and uses the cores better than splitting each product does.
/// It also keeps a vector independent of the other texts, whose range of values quantised weights
/// would otherwise take into account.
pub fn run(model: &Model, inputs: &[Input], padded_length: usize, output: &str) -> Result<Output> {
    let output = model.node_id(output)?;
    let mask = inputs.iter().find(|input| input.name == MASK);
    let mask = mask.context("the model has no attention mask")?.numbers;
    ensure!(padded_length > 0, "the texts have no tokens");
    let run_all = || -> Result<Vec<Output>> {
        let rows = mask.par_chunks(padded_length).with_max_len(1).enumerate();
        rows.map(|(row, mask)| {
            let length = mask.iter().take_while(|bit| **bit != 0).count();
            run_text(model, inputs, row * padded_length, length, output)
        })
        .collect()
    };
    let texts = match ONE_THREAD.get() {
        Some(pool) => pool.run(run_all),
        None => rten::thread_pool().run(run_all),
    }?;

    let [_, _, dimensions] = texts.first().context("there are no texts")?.shape;
    let shape = [texts.len(), padded_length, dimensions];
    let mut floats = vec![0.0; shape.iter().product()];
    for (row, text) in floats.chunks_mut(padded_length * dimensions).zip(&texts) {
        row[..text.floats.len()].copy_from_slice(&text.floats);
    }
    Ok(Output { shape, floats })
}

fn run_text(
    model: &Model,
    inputs: &[Input],
    start: usize,
    length: usize,
    output: NodeId,
) -> Result<Output> {
    let mut values = Vec::new();
    for input in inputs {
        // rten computes with 32-bit integers, which hold any token id.
        let mut narrowed = Vec::with_capacity(length);
        for number in &input.numbers[start..start + length] {
            narrowed.push(i32::try_from(*number)?);
        }
        let value = Value::from_shape(vec![1, length], narrowed)?;
        values.push((model.node_id(input.name)?, value.into()));
    }
    let options = RunOptions::default().with_thread_pool(ONE_THREAD.get().cloned());
    let [result] = model.run_n(values, [output], Some(options))?;
    let (shape, floats) = result.into_shape_vec::<f32, OUTPUT_RANK>()?;
    Ok(Output { shape, floats })
}
