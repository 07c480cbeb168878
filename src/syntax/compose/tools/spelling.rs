//! A format's markers as plain text, for what is done with a prompt and not with an output.

use super::format::{ID, INDEX, JSON_NAME, NAME, Spellings, ToolFormat};

/// Nine letters and digits, which is all that Mistral's templates take.
fn plain_id(index: usize) -> String {
    format!("call{:05}", index % 100_000)
}

/// `template` for one call. The name goes in last, so that it is never read as a placeholder.
fn filled(template: &str, name: &str, index: usize) -> String {
    let template = template.replace(INDEX, &index.to_string()).replace(ID, &plain_id(index));
    let stretches = Vec::from_iter(template.split(JSON_NAME).map(|text| text.replace(NAME, name)));
    stretches.join(&serde_json::Value::from(name).to_string())
}

impl Spellings {
    fn first(&self) -> &str {
        self.all().first().map_or("", String::as_str)
    }
}

impl ToolFormat {
    /// The id of the call at `index`, counted from the start of a conversation.
    pub(crate) fn call_id(&self, name: &str, index: usize) -> String {
        self.0.call_id.as_ref().map_or_else(|| plain_id(index), |id| filled(id, name, index))
    }

    /// Each way in which a turn's calls can begin, as far as the marker that holds `name`.
    pub(crate) fn openings(&self, name: &str) -> Vec<String> {
        let none = Spellings::default();
        let outer = self.0.calls.as_ref().map_or(&none, |block| &block.begin).all().iter();
        let inner = self.0.call.begin.all();
        let both = outer.flat_map(|outer| inner.iter().map(move |inner| [outer, inner]));
        both.map(|[outer, inner]| outer.clone() + &filled(inner, name, 0)).collect()
    }

    /// Calls, each a name and JSON arguments, in the format's first spelling. `None` if the format
    /// writes arguments in another style.
    pub(crate) fn write_calls(&self, calls: &[(&str, String)]) -> Option<String> {
        let layout = Some(&self.0).filter(|layout| layout.arguments == "json")?;
        let before = layout.before_arguments.as_ref().map_or("", Spellings::first);
        let written = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let [begin, before, end] = [layout.call.begin.first(), before, layout.call.end.first()]
                .map(|template| filled(template, name, index));
            [&begin, &before, arguments, &end, layout.call.after.first()].concat()
        });
        let written = Vec::from_iter(written).join(layout.separator.first());
        Some(match &layout.calls {
            Some(block) => [block.begin.first(), &written, block.end.first()].concat(),
            None => written,
        })
    }

    /// Whether a prompt's last words open the reasoning.
    pub(crate) fn opens_reasoning(&self, prompt: &str) -> bool {
        let begins = self.0.reasoning.iter().flat_map(|block| block.begin.all());
        let mut begins = begins.map(|begin| begin.trim()).filter(|begin| !begin.is_empty());
        begins.any(|begin| prompt.trim_end().ends_with(begin))
    }
}
