//! The arguments are `-seed=N` and a folder for the corpus, as for libFuzzer. The file `GRAMMAR`
//! lists the rules in JSON, each as its name, whether it is a regex, and its body.

use std::path::Path;
use std::{env, fs};

use libafl::common::nautilus::grammartec::context::Context;
use libafl::corpus::{Corpus, InMemoryCorpus};
use libafl::events::NopEventManager;
use libafl::executors::{ExitKind, InProcessExecutor};
use libafl::feedbacks::{CrashFeedback, MaxMapFeedback, NautilusChunksMetadata, NautilusFeedback};
use libafl::generators::{NautilusContext, NautilusGenerator};
use libafl::inputs::NautilusInput;
use libafl::mutators::{
    HavocScheduledMutator, NautilusRandomMutator, NautilusRecursionMutator, NautilusSpliceMutator,
};
use libafl::observers::{HitcountsMapObserver, StdMapObserver};
use libafl::schedulers::QueueScheduler;
use libafl::stages::StdMutationalStage;
use libafl::state::{HasCorpus, HasExecutions, StdState};
use libafl::{Error, Fuzzer, HasMetadata, StdFuzzer, feedback_or};
use libafl_bolts::rands::StdRand;
use libafl_bolts::tuples::tuple_list;

/// The most nodes in a new subtree.
const TREE_SIZE: usize = 100;
/// libFuzzer's default limit.
const MOST_BYTES: usize = 4096;

unsafe extern "C" {
    static nautilus_counters_start: *mut u8;
    static nautilus_counters_stop: *mut u8;
}

/// Fuzzes `program` until the process is ended.
pub fn fuzz(program: fn(&[u8])) {
    let seed = env::args().find_map(|flag| flag.strip_prefix("-seed=")?.parse().ok());
    let corpus = env::args().next_back().expect("the last argument is a folder");
    run(program, &read_rules(), seed.unwrap_or(1), Path::new(&corpus)).expect("LibAFL runs");
}

fn read_rules() -> NautilusContext {
    let json = fs::read(env::var("GRAMMAR").expect("GRAMMAR names a file")).expect("it exists");
    let rules: Vec<(String, bool, String)> = serde_json::from_slice(&json).expect("it lists rules");
    let mut ctx = Context::new();
    for (name, is_regex, body) in &rules {
        if *is_regex {
            ctx.add_regex(name, body);
        } else {
            ctx.add_rule(name, body.as_bytes());
        }
    }
    ctx.initialize(TREE_SIZE);
    NautilusContext { ctx }
}

fn run(program: fn(&[u8]), rules: &NautilusContext, seed: u64, folder: &Path) -> Result<(), Error> {
    let spell = |input: &NautilusInput, text: &mut Vec<u8>| {
        input.unparse(rules, text);
        text.truncate(MOST_BYTES);
    };
    // SAFETY: the constructors have set both bounds before `main`, and the counters never move.
    let counters = unsafe {
        let count = nautilus_counters_stop.offset_from_unsigned(nautilus_counters_start);
        StdMapObserver::from_mut_ptr("edges", nautilus_counters_start, count)
    };
    let observer = HitcountsMapObserver::new(counters);
    let mut feedback = feedback_or!(MaxMapFeedback::new(&observer), NautilusFeedback::new(rules));
    let mut objective = CrashFeedback::new();
    let (corpus, crashes) = (InMemoryCorpus::new(), InMemoryCorpus::new());
    let mut state =
        StdState::new(StdRand::with_seed(seed), corpus, crashes, &mut feedback, &mut objective)?;
    let chunks = folder.with_file_name("chunks");
    state.add_metadata(NautilusChunksMetadata::new(chunks.display().to_string()));

    let mut events = NopEventManager::new();
    let mut fuzzer = StdFuzzer::new(QueueScheduler::new(), feedback, objective);
    let mut text = Vec::new();
    let mut harness = |input: &NautilusInput| {
        spell(input, &mut text);
        program(&text);
        ExitKind::Ok
    };
    let mut executor = InProcessExecutor::builder()
        .harness(&mut harness)
        .observers(tuple_list!(observer))
        .fuzzer(&mut fuzzer)
        .state(&mut state)
        .event_mgr(&mut events)
        .build()?;
    let generator = &mut NautilusGenerator::new(rules);
    state.generate_initial_inputs_forced(&mut fuzzer, &mut executor, generator, &mut events, 64)?;

    let random = || NautilusRandomMutator::new(rules);
    let splice = || NautilusSpliceMutator::new(rules);
    let mutators = tuple_list!(
        random(),
        random(),
        random(),
        random(),
        random(),
        random(),
        NautilusRecursionMutator::new(rules),
        splice(),
        splice(),
        splice(),
    );
    let mutator = HavocScheduledMutator::with_max_stack_pow(mutators, 2);
    let mut stages = tuple_list!(StdMutationalStage::new(mutator));
    let (mut saved, mut text) = (0, Vec::new());
    loop {
        for index in saved..state.corpus().count() {
            spell(&state.corpus().cloned_input_for_id(state.corpus().nth(index))?, &mut text);
            fs::write(folder.join(format!("{seed}-{index}")), &text)?;
        }
        saved = state.corpus().count();
        eprintln!("stat::number_of_executed_units: {}", state.executions());
        fuzzer.fuzz_one(&mut stages, &mut executor, &mut state, &mut events)?;
    }
}
