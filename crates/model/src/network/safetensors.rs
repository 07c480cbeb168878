//! Weights from safetensors files, as 32-bit floats.

use std::collections::HashMap;
use std::path::PathBuf;

use candle_core::quantized::QMatMul;
use candle_core::{DType, Device, Tensor, safetensors};

use super::Weights;
use crate::error::{Context, Result};

pub(crate) fn read_safetensors(files: &[PathBuf]) -> Result<impl Weights + use<>> {
    let mut tensors = HashMap::new();
    for file in files {
        tensors.extend(safetensors::load(file, &Device::Cpu).about(file.display())?);
    }
    Ok(tensors)
}

impl Weights for HashMap<String, Tensor> {
    fn take(&mut self, name: &str) -> candle_core::Result<Option<QMatMul>> {
        self.remove(name).map(|tensor| tensor.to_dtype(DType::F32).map(QMatMul::Tensor)).transpose()
    }
}
