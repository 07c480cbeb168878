//! `maskwright._native`. The calls of a decoding step are public as they stand here; the rest are
//! wrapped by `python/maskwright`.

mod apply;
mod array;
mod cache;
mod cancellation;
mod chat;
mod compiled;
mod documents;
mod drafter;
mod errors;
mod exclusive;
mod extract;
mod generate;
mod grammar;
mod matcher;
mod numbers;
mod options;
mod parser;
mod sampler;
mod served;
mod stream;
mod texts;
mod threads;
mod vocabulary;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        apply::{apply_bitmask, simd_path},
        cache::CompileCache,
        cancellation::Cancellation,
        chat::{Chat, ChatTurn, format_for_template},
        compiled::{Bans, CompiledGrammar},
        documents::{classify, describe_fields, extract_from},
        drafter::{Drafter, Drafts},
        errors::panic,
        extract::{Pattern, Quotes},
        generate::{GenerateOptions, Generation, generate_batch},
        grammar::{Grammar, ToolFormat},
        matcher::{Matcher, fill_bitmasks},
        options::{Options, default_limits},
        parser::{Event, Parser},
        sampler::{Sampler, SamplerOptions, sample_batch},
        served::fill_served_bitmasks,
        stream::Stream,
        texts::TextGenerator,
        vocabulary::Vocabulary,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
