//! A [`TextGenerator`] as a strategy of `proptest`.

use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::TextGenerator;
use super::shrink::Shrinker;

/// It gives [samples](TextGenerator::sample), and [shrinks](TextGenerator::shrink) a failing one
/// through valid texts.
impl Strategy for TextGenerator {
    type Tree = TextTree;
    type Value = String;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let failing = self.sample(runner.rng()).map_err(|error| error.to_string())?;
        Ok(TextTree { generator: self.clone(), failing, offered: None, shrinker: None })
    }
}

/// A text that `proptest` is shrinking.
pub struct TextTree {
    generator: TextGenerator,
    /// The shortest text that is known to fail.
    failing: String,
    offered: Option<String>,
    /// Most texts pass, and never need one.
    shrinker: Option<Shrinker>,
}

impl TextTree {
    /// Offers the next text, after going on from the last one if it `has_failed`.
    fn offer(&mut self, has_failed: bool) -> bool {
        let failed = self.offered.take().filter(|_| has_failed);
        self.offered = self.generator.with_shrinking_editor(|editor| {
            let shrinker =
                self.shrinker.get_or_insert_with(|| Shrinker::new(self.failing.as_bytes(), editor));
            if let Some(text) = failed {
                shrinker.accept(text.clone().into(), editor);
                self.failing = text;
            }
            String::from_utf8(shrinker.offer(editor)?).ok()
        });
        self.offered.is_some()
    }
}

impl ValueTree for TextTree {
    type Value = String;

    fn current(&self) -> String {
        self.offered.as_ref().unwrap_or(&self.failing).clone()
    }

    fn simplify(&mut self) -> bool {
        self.offer(true)
    }

    /// The last text has passed. The value changes in any case: to the next text to try, or back to
    /// the one that failed.
    fn complicate(&mut self) -> bool {
        let had_offer = self.offered.is_some();
        if had_offer {
            self.offer(false);
        }
        had_offer
    }
}
