use std::ops::ControlFlow;

use maskwright::{
    ErrorKind, GenerateOptions, Generation, SamplerOptions, StopReason, generate, generate_batch,
};

use crate::common::vocabularies::{bytes_and, single_bytes};
use crate::{PROMPT, Scripted, free_text, regex};

#[test]
fn forced_tokens_are_read_in_one_pass() {
    let vocabulary = bytes_and(&[b"name", b"age"]);
    let grammar = regex("name=[a-z], age=[0-9]!");
    for (forced, reads) in [(true, vec![3, 5]), (false, vec![1; 9])] {
        let mut model = Scripted::saying(&vocabulary, "name=x, age=7!");
        let output = model.run(&grammar, &GenerateOptions::new().forced_tokens(forced)).unwrap();
        assert_eq!((&*output.text, output.stop), ("name=x, age=7!", StopReason::NothingMore));
        // `name` could be read in the prompt's pass, and nothing after the last choice is read.
        assert_eq!((output.forward_passes, model.reads), (reads.len(), reads));
    }
}

#[test]
fn the_stream_has_whole_characters_and_can_stop_the_loop() {
    let vocabulary = single_bytes();
    let grammar = free_text().compile(&vocabulary).unwrap();
    let generation = Generation::new(&grammar, &PROMPT, &GenerateOptions::new());
    let mut pieces = Vec::new();
    let output = generate(&mut Scripted::saying(&vocabulary, "a€.b"), generation, |step| {
        pieces.push(step.text.to_owned());
        if step.text == "." { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_eq!(pieces, ["a", "", "", "€", "."]);
    assert_eq!(output.unwrap().stop, StopReason::Cancelled);
}

#[test]
fn min_tokens_holds_back_the_end_until_the_grammar_has_finished() {
    let options = GenerateOptions::new().min_tokens(4);
    let run =
        |pattern| Scripted::saying(&single_bytes(), "a").run(&regex(pattern), &options).unwrap();
    let [open, closed] = ["[ab]+", "[ab]{1,2}"].map(run);
    assert_eq!((&*open.text, open.stop), ("aaaa", StopReason::EndOfSequence));
    assert_eq!((&*closed.text, closed.stop), ("aa", StopReason::NothingMore));
}

#[test]
fn a_budget_finishes_within_max_tokens_and_the_context() {
    let run = |options: GenerateOptions, context_tokens| {
        let mut model =
            Scripted { context_tokens, ..Scripted::saying(&single_bytes(), "abcdefgh.") };
        let output = model.run(&regex(r"[a-z]+\."), &options);
        output.map(|output| (output.text, output.stop, output.budget_shaped))
    };
    let (all, five) = (GenerateOptions::new(), GenerateOptions::new().max_tokens(5));
    assert_eq!(run(all.clone(), 99).unwrap(), ("abcdefgh.".into(), StopReason::NothingMore, false));
    for (options, context, cut) in
        [(five, 99, StopReason::MaxTokens), (all, 5, StopReason::ContextFull)]
    {
        let shaped = ("abc.".into(), StopReason::NothingMore, true);
        assert_eq!(run(options.clone(), context).unwrap(), shaped);
        assert_eq!(run(options.budget(false), context).unwrap(), ("abcde".into(), cut, false));
    }
    assert_eq!(run(GenerateOptions::new().max_tokens(2), 99).unwrap_err().needed_tokens(), Some(3));
}

#[test]
fn rows_of_a_batch_differ_and_fail_alone() {
    let vocabulary = single_bytes();
    let row = |pattern, prompt: &[u32], options| {
        Generation::new(&regex(pattern).compile(&vocabulary).unwrap(), prompt, &options)
    };
    let sampled = || GenerateOptions::new().sampling(SamplerOptions::new().seed(3));
    let rows = [
        row("[a-z]+", &PROMPT, GenerateOptions::new()),
        row("[a-z]+", &[9], GenerateOptions::new()),
        row("[0-9]{9}", &PROMPT, sampled()),
        row("[a-z]+", &[], GenerateOptions::new()),
    ];
    let (mut model, mut streamed) = (Scripted::saying(&vocabulary, "word"), vec![String::new(); 4]);
    let outputs = generate_batch(&mut model, rows, |row, step| {
        streamed[row] += step.text;
        ControlFlow::Continue(())
    });
    let outputs: Vec<_> =
        outputs.into_iter().map(|o| o.map(|o| o.text).map_err(|e| e.kind())).collect();
    let alone = model.run(&regex("[0-9]{9}"), &sampled()).unwrap().text;
    assert_eq!(streamed, ["word", "", &alone, ""]);
    assert_eq!(
        outputs,
        [Ok("word".into()), Err(ErrorKind::Model), Ok(alone), Err(ErrorKind::Argument)]
    );
}

#[test]
fn an_explanation_says_what_the_mask_removed() {
    let vocabulary = single_bytes();
    let mut model = Scripted::new(&vocabulary, |_, token| match token {
        Some(b"x") => 3f32.ln(),
        Some(b"a") => 0.0,
        _ => f32::NEG_INFINITY,
    });
    let grammar = regex("=[ab][ax]").compile(&vocabulary).unwrap();
    let generation = Generation::new(&grammar, &PROMPT, &GenerateOptions::new().explain(true));
    let mut steps = Vec::new();
    let stream = |step: &maskwright::Step| {
        let percent = |share: f32| (100.0 * share).round() as u32;
        steps.push(step.explanation.map(|e| (e.wanted, e.is_overruled, percent(e.removed))));
        ControlFlow::Continue(())
    };
    assert_eq!(generate(&mut model, generation, stream).unwrap().text, "=ax");
    assert_eq!(steps, [None, Some((120, true, 75)), Some((120, false, 0)), None]);
}
