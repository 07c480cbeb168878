//! A scripted model that reads its prompt, with a token for each byte.

use maskwright::{Extractor, LanguageModel, ModelError, Token, TokenId, Vocabulary};

const EOS: TokenId = 256;
const END_OF_PROMPT: TokenId = 257;

/// Which of `LanguageModel`'s optional methods it has.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Ability {
    Logits,
    Drafts,
    Trees,
}

pub const ABILITIES: [Ability; 3] = [Ability::Logits, Ability::Drafts, Ability::Trees];

/// The texts that it may answer a prompt with, and the weight of each.
type Script = Box<dyn Fn(&str) -> Vec<(String, f32)>>;

pub struct Reader {
    vocabulary: Vocabulary,
    script: Script,
    ability: Ability,
    pub context_tokens: usize,
    pub tokens_read: usize,
    pub prompts: Vec<String>,
}

pub fn bytes() -> Vocabulary {
    let texts = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>", "<answer>"].map(|name| Token::Control(name.into()));
    Vocabulary::new(texts.chain(controls), &[EOS]).unwrap()
}

pub fn extractor<S: Into<String>>(
    ability: Ability,
    script: impl Fn(&str) -> Vec<(S, f32)> + 'static,
) -> Extractor<Reader> {
    let script: Script =
        Box::new(move |prompt| script(prompt).into_iter().map(|it| (it.0.into(), it.1)).collect());
    let (vocabulary, context_tokens) = (bytes(), usize::MAX);
    Extractor::new(Reader {
        vocabulary,
        script,
        ability,
        context_tokens,
        tokens_read: 0,
        prompts: vec![],
    })
}

impl Reader {
    fn after(&self, read: &[TokenId]) -> Vec<f32> {
        assert!(read.len() <= self.context_tokens);
        let mut weights = vec![1e-9f32; self.vocabulary.size()];
        if let Some(end) = read.iter().position(|&token| token == END_OF_PROMPT) {
            let read = Vec::from_iter(read.iter().map(|&token| token as u8));
            for (text, weight) in (self.script)(str::from_utf8(&read[..end]).unwrap()) {
                if let Some(rest) = text.as_bytes().strip_prefix(&read[end + 1..]) {
                    weights[rest.first().map_or(EOS as usize, |&byte| byte.into())] += weight;
                }
            }
        }
        weights.into_iter().map(f32::ln).collect()
    }
}

impl LanguageModel for Reader {
    type Context = Vec<TokenId>;

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        self.prompts.push(text.into());
        Ok(text.bytes().map(TokenId::from).chain([END_OF_PROMPT]).collect())
    }

    fn new_context(&mut self) -> Self::Context {
        Vec::new()
    }

    fn logits(
        &mut self,
        read: &mut Self::Context,
        new: &[TokenId],
    ) -> Result<Vec<f32>, ModelError> {
        assert!(!new.is_empty());
        self.tokens_read += new.len();
        read.extend(new);
        Ok(self.after(read))
    }

    fn draft_tokens(&self, _: usize) -> usize {
        if self.ability >= Ability::Drafts { usize::MAX } else { 0 }
    }

    fn draft_logits(
        &mut self,
        rows: Vec<(&mut Self::Context, &[TokenId], usize)>,
    ) -> Vec<Result<Vec<Vec<f32>>, ModelError>> {
        assert!(self.ability >= Ability::Drafts);
        let answers = rows.into_iter().map(|(read, new, count)| {
            self.logits(read, new)?;
            Ok((0..count).rev().map(|back| self.after(&read[..read.len() - back])).collect())
        });
        answers.collect()
    }

    fn forget(&mut self, read: &mut Self::Context, tokens: usize) -> Result<(), ModelError> {
        assert!(self.ability >= Ability::Drafts);
        read.truncate(read.len() - tokens);
        Ok(())
    }

    fn copy_context(&mut self, read: &Self::Context) -> Option<Self::Context> {
        (self.ability == Ability::Trees).then(|| read.clone())
    }

    fn tree_logits(
        &mut self,
        read: &mut Self::Context,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        count: usize,
    ) -> Option<Result<Vec<Vec<f32>>, ModelError>> {
        (self.ability == Ability::Trees).then_some(())?;
        self.tokens_read += tokens.len();
        let rows = (tokens.len() - count..tokens.len()).map(|node| {
            let path = Vec::from_iter(std::iter::successors(Some(node), |&node| parents[node]));
            let path = path.into_iter().rev().map(|node| tokens[node]);
            self.after(&Vec::from_iter(read.iter().copied().chain(path)))
        });
        Some(Ok(rows.collect()))
    }
}
