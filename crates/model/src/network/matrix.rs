//! A matrix of weights, and its product with some rows of input.
//!
//! candle multiplies every kind. But its kernel for 8-bit weights converts two 16-bit floats for
//! each 32 weights, which makes it hardly faster than 32-bit floats. So that kind has its own here.

use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};
use fearless_simd::{Level, dispatch, f32x8, i8x32, i16x16, prelude::*};
use half::f16;
use maskwright::TokenId;
use rayon::prelude::*;

/// How many values share a scale.
const WIDTH: usize = 32;
/// One thread's share of the rows at a time. Their weights stay in its cache for all inputs.
const ROWS_AT_ONCE: usize = 32;

#[derive(Clone)]
pub(super) enum Matrix {
    Candle(QMatMul),
    EightBit { blocks: Arc<Vec<Block<i8>>>, blocks_in_row: usize },
}

/// Each value stands for itself times `scale`.
pub(super) struct Block<T> {
    scale: f32,
    values: [T; WIDTH],
}

impl Matrix {
    pub(super) fn new(weights: QMatMul) -> Result<Self> {
        match weights {
            QMatMul::QTensor(tensor) if tensor.dtype() == GgmlDType::Q8_0 => Self::of_q8_0(&tensor),
            other => Ok(Matrix::Candle(other)),
        }
    }

    fn of_q8_0(tensor: &QTensor) -> Result<Self> {
        let block = |&[low, high, values @ ..]: &[u8; 2 + WIDTH]| Block {
            scale: f16::from_le_bytes([low, high]).to_f32(),
            values: values.map(u8::cast_signed),
        };
        let blocks = Arc::new(tensor.data()?.as_chunks().0.iter().map(block).collect());
        Ok(Matrix::EightBit { blocks, blocks_in_row: tensor.shape().dims2()?.1 / WIDTH })
    }

    /// The rows at `ids`, all of which it has.
    pub(super) fn rows(&self, ids: &[TokenId]) -> Result<Tensor> {
        match self {
            Matrix::Candle(matrix) => matrix.embedding(&Tensor::new(ids, &Device::Cpu)?),
            Matrix::EightBit { blocks, blocks_in_row: count } => {
                let blocks = ids.iter().flat_map(|&id| &blocks[id as usize * count..][..*count]);
                let values =
                    blocks.flat_map(|it| it.values.map(|value| it.scale * f32::from(value)));
                Tensor::from_iter(values, &Device::Cpu)?.reshape((ids.len(), ()))
            }
        }
    }

    /// For each row of `inputs`, its dot product with each row of the matrix.
    pub(super) fn times(&self, inputs: &Tensor) -> Result<Tensor> {
        let (blocks, blocks_in_row) = match self {
            Matrix::Candle(matrix) => return matrix.forward(inputs),
            Matrix::EightBit { blocks, blocks_in_row } => (blocks, *blocks_in_row),
        };
        let (count, level) = (inputs.dim(0)?, Level::new());
        let inputs = inputs.flatten_all()?.to_vec1()?;
        let inputs = Vec::from_iter(inputs.as_chunks().0.iter().map(quantised));
        let mut products = vec![0.0; blocks.len() / blocks_in_row * count];
        let shares = products.par_chunks_mut(ROWS_AT_ONCE * count);
        shares.zip(blocks.par_chunks(ROWS_AT_ONCE * blocks_in_row)).for_each(|(products, rows)| {
            dispatch!(level, simd => {
                for (which, input) in inputs.chunks(blocks_in_row).enumerate() {
                    for (at, row) in rows.chunks(blocks_in_row).enumerate() {
                        products[at * count + which] = dot(simd, row, input);
                    }
                }
            });
        });
        Tensor::from_vec(products, ((), count), &Device::Cpu)?.t()?.contiguous()
    }
}

fn quantised(values: &[f32; WIDTH]) -> Block<i16> {
    let most = values.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
    let scale = most / f32::from(i16::MAX);
    Block { scale, values: values.map(|value| (value / scale + 0.5f32.copysign(value)) as i16) }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, weights: &[Block<i8>], inputs: &[Block<i16>]) -> f32 {
    let mut sums = f32x8::splat(simd, 0.0);
    for (weights, inputs) in weights.iter().zip(inputs) {
        let (low, high) = i8x32::from_slice(simd, &weights.values).widen();
        let (first, second) = inputs.values.split_at(WIDTH / 2);
        let products = low.pairwise_dot_product(i16x16::from_slice(simd, first))
            + high.pairwise_dot_product(i16x16::from_slice(simd, second));
        sums = f32x8::float_from(products).mul_add(weights.scale * inputs.scale, sums);
    }
    sums.reduce_sum()
}
