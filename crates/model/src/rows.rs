//! The model in Maskwright's generation loop.

use maskwright::{ChatTemplate, LanguageModel, ModelError, TokenId, Vocabulary};

use crate::chat::Message;
use crate::model::{Context, Model};

impl LanguageModel for Model {
    type Context = Context;

    fn vocabulary(&self) -> &Vocabulary {
        Model::vocabulary(self)
    }

    fn context_tokens(&self) -> usize {
        self.context.most_tokens
    }

    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        Ok(self.chat_prompt(&[Message::user(text)])?)
    }

    fn chat_template(&mut self) -> Option<&mut dyn ChatTemplate> {
        Some(&mut self.template)
    }

    fn new_context(&mut self) -> Context {
        let mut context = self.context.clone();
        context.reset();
        context
    }

    fn logits(
        &mut self,
        context: &mut Context,
        tokens: &[TokenId],
    ) -> Result<Vec<f32>, ModelError> {
        Ok(context.forward(tokens)?)
    }

    fn draft_tokens(&self, _: usize) -> usize {
        usize::MAX
    }

    fn draft_logits(
        &mut self,
        rows: Vec<(&mut Context, &[TokenId], usize)>,
    ) -> Vec<Result<Vec<Vec<f32>>, ModelError>> {
        let rows = rows.into_iter();
        rows.map(|(context, tokens, count)| Ok(context.forward_last(tokens, count)?)).collect()
    }

    fn copy_context(&mut self, context: &Context) -> Option<Context> {
        Some(context.clone())
    }

    fn tree_logits(
        &mut self,
        context: &mut Context,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        count: usize,
    ) -> Option<Result<Vec<Vec<f32>>, ModelError>> {
        Some(context.forward_tree(tokens, parents, count).map_err(Into::into))
    }

    fn forget(&mut self, context: &mut Context, tokens: usize) -> Result<(), ModelError> {
        context.forget(tokens);
        Ok(())
    }
}
