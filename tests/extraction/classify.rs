//! Labels, from a model whose probabilities are known.

use maskwright::{Classification, ClassifyOptions, ErrorKind, Extractor, Labels};

use crate::reader::{ABILITIES, Ability, Reader, extractor};

const NAMES: [&str; 3] = ["pay", "pay_bill", "block"];

/// Likes `pay` ten times too well. A text that is a label makes that label four times as likely.
fn biased(ability: Ability) -> Extractor<Reader> {
    extractor(ability, |prompt| {
        let weighed = [("pay", 10.0), ("pay bill", 1.0), ("block", 1.0)].map(|(label, bias)| {
            let evidence = if prompt.ends_with(&format!("Text: {label}")) { 4.0 } else { 1.0 };
            (format!("The best label for this text is \"{label}\"."), bias * evidence)
        });
        weighed.into()
    })
}

fn classify(extractor: &mut Extractor<Reader>, texts: &[&str], alone: bool) -> Vec<Classification> {
    let (labels, options) =
        (Labels::new(NAMES).unwrap(), ClassifyOptions::new().independent(alone));
    extractor.classify(&labels, texts, &options).unwrap().into_iter().map(Result::unwrap).collect()
}

#[test]
fn the_bias_is_divided_out_however_the_model_is_asked() {
    let reads = ABILITIES.map(|ability| {
        let mut extractor = biased(ability);
        let results = classify(&mut extractor, &["pay", "pay bill", "block"], true);
        for (index, result) in results.iter().enumerate() {
            assert_eq!((result.label.as_str(), result.depends_on_batch), (NAMES[index], false));
            for (label, probability) in result.probabilities.iter().enumerate() {
                let expected = if label == index { 4.0 / 6.0 } else { 1.0 / 6.0 };
                assert!((probability - expected).abs() < 1e-4, "{ability:?}: {result:?}");
            }
        }
        extractor.model().tokens_read
    });
    assert!(reads[0] > 2 * reads[1] && reads[0] > 2 * reads[2], "{reads:?}");
}

#[test]
fn a_batch_counts_only_where_the_result_says_so() {
    let extractor = &mut biased(Ability::Trees);
    let alone = classify(extractor, &["block"], false).remove(0);
    assert_eq!(classify(extractor, &["block", "pay"], true)[0], alone);
    let together = classify(extractor, &["block", "pay"], false).remove(0);
    assert!(together.depends_on_batch && !alone.depends_on_batch);
    assert!(together.label == "block" && together.confidence != alone.confidence);
    assert!(classify(extractor, &["block"; 60], false).iter().all(|it| it.label == "block"));
}

#[test]
fn many_labels_take_several_trees() {
    let names = Vec::from_iter((0..300).map(|number| format!("n{number}")));
    let mut extractor = extractor(Ability::Trees, |prompt| {
        let answer = |label| format!("The best label for this text is \"{label}\"");
        let is_blank = prompt.ends_with("N/A");
        vec![(answer("n271"), if is_blank { 1.0 } else { 50.0 }), (answer("n27"), 1.0)]
    });
    let results = extractor.classify(&Labels::new(names).unwrap(), &["x"], &ClassifyOptions::new());
    assert_eq!(results.unwrap().remove(0).unwrap().label, "n271");
}

#[test]
fn a_bad_text_fails_alone() {
    let (mut extractor, long) = (biased(Ability::Drafts), "x".repeat(300));
    extractor.model_mut().context_tokens = 300;
    let texts = [" ", &long, "block"];
    let results = extractor.classify(&Labels::new(NAMES).unwrap(), &texts, &ClassifyOptions::new());
    let results =
        results.unwrap().into_iter().map(|it| it.map(|it| it.label).map_err(|it| it.kind()));
    let refused = Err(ErrorKind::Argument);
    assert_eq!(Vec::from_iter(results), [refused.clone(), refused, Ok("block".into())]);
}

#[test]
fn labels_come_from_an_enum_and_must_be_distinct() {
    #[derive(schemars::JsonSchema)]
    #[schemars(rename_all = "snake_case")]
    #[expect(dead_code)]
    enum Topic {
        Praise,
        /// Something is broken.
        BugReport,
    }
    let (labels, mut extractor) = (Labels::from_type::<Topic>().unwrap(), biased(Ability::Trees));
    assert_eq!(labels.names(), ["praise", "bug_report"]);
    extractor.classify(&labels, &["x"], &ClassifyOptions::new().instruction("Why?")).unwrap();
    let prompt = &extractor.model().prompts[0];
    assert!(prompt.starts_with("Why?") && prompt.contains("- bug report: Something is broken."));
    assert!(Labels::from_type::<Option<u8>>().is_err());
    assert!([&[][..], &["a", "a"], &[" "]].iter().all(|it| Labels::new(it.to_vec()).is_err()));
}
