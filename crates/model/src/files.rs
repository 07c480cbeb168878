//! A model's files, in a folder or on the Hugging Face hub.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Error, Result};
use crate::hub::{Report, Repository};

/// Where a model's files are. Those on the hub are downloaded into its cache when first needed.
pub struct ModelFiles {
    name: String,
    hub: Option<Repository>,
    /// The one file that holds the whole model, if there is one.
    gguf: Option<PathBuf>,
    progress: Option<Box<Report>>,
}

impl ModelFiles {
    /// A folder or a GGUF file if there is one of this name, or else `owner/model` or
    /// `owner/model/file.gguf` on the hub. The hub's client reads `HF_TOKEN`, `HF_HOME` and
    /// `HF_ENDPOINT`.
    pub fn open(name: &str) -> Result<Self> {
        let (hub, gguf) = if Path::new(name).exists() {
            (None, Path::new(name).is_file().then_some(name))
        } else if let Some((model, file)) = hub_name(name) {
            (Some(Repository::new(model)?), file)
        } else {
            return Err(Error::new(format!(
                "{name} is neither a folder nor a name on the hub, nor a GGUF file: a name has the \
                 form owner/model or owner/model/file.gguf"
            )));
        };
        Ok(ModelFiles { name: name.to_owned(), hub, gguf: gguf.map(PathBuf::from), progress: None })
    }

    /// Calls `report` with the bytes that a file's download has got, and the bytes that it needs.
    pub fn on_download(mut self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// The path of the GGUF file, or of `tokenizer.json` with the files that name its
    /// end-of-sequence tokens beside it, as [`Vocabulary::from_file`](maskwright::Vocabulary::from_file)
    /// wants them.
    pub fn tokenizer(&self) -> Result<PathBuf> {
        if let Some(gguf) = self.gguf()? {
            return Ok(gguf);
        }
        let tokenizer = self.require("tokenizer.json")?;
        for config in ["config.json", "generation_config.json", "tokenizer_config.json"] {
            self.find(config)?;
        }
        Ok(tokenizer)
    }

    pub(crate) fn gguf(&self) -> Result<Option<PathBuf>> {
        match (&self.gguf, &self.hub) {
            (Some(file), Some(_)) => self.require(&file.to_string_lossy()).map(Some),
            (local, _) => Ok(local.clone()),
        }
    }

    pub(crate) fn weights(&self) -> Result<Vec<PathBuf>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }

        if let Some(weights) = self.find("model.safetensors")? {
            return Ok(vec![weights]);
        }
        let index = self.find("model.safetensors.index.json")?;
        let Index { weight_map } =
            read_json(&index.ok_or_else(|| self.lacks("model.safetensors"))?)?;
        let shards: BTreeSet<_> = weight_map.into_values().collect();
        shards.iter().map(|shard| self.require(shard)).collect()
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        read_json(&self.require(file)?)
    }

    fn require(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?.ok_or_else(|| self.lacks(file))
    }

    pub(crate) fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        // A model's index names its shards, and must not reach outside the model's folder.
        if Path::new(file).file_name() != Some(file.as_ref()) {
            return Err(Error::new(format!("{}: {file} is not a file's name", self.name)));
        }
        self.find_path(file)
    }

    pub(crate) fn tool_use_template(&self) -> Result<Option<PathBuf>> {
        self.find_path("additional_chat_templates/tool_use.jinja")
    }

    fn find_path(&self, file: &str) -> Result<Option<PathBuf>> {
        let Some(hub) = &self.hub else {
            return Ok(Some(Path::new(&self.name).join(file)).filter(|path| path.is_file()));
        };
        hub.fetch(file, self.progress.as_deref()).about(format_args!(
            "{} is not a local path, and the hub did not give its {file}",
            self.name
        ))
    }

    pub(crate) fn lacks(&self, what: &str) -> Error {
        Error::new(format!("{} has no {what}", self.name))
    }
}

/// The `owner/model` in a name, and the GGUF file after it.
fn hub_name(name: &str) -> Option<(&str, Option<&str>)> {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_model = |name: &str| name.split_once('/').is_some_and(|(a, b)| is_part(a) && is_part(b));
    match name.rsplit_once('/') {
        Some((model, file)) if file.ends_with(".gguf") => {
            is_model(model).then_some((model, Some(file)))
        }
        _ => is_model(name).then_some((name, None)),
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).about(path.display())?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).about(path.display())
}
