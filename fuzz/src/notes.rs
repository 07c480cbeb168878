//! What an input was turned into, which its bytes do not show. It is printed after a panic, and for
//! every input if `MASKWRIGHT_FUZZ_NOTES` is set.

use std::cell::RefCell;
use std::fmt::{Display, Write};
use std::sync::{LazyLock, Once};

thread_local! {
    static NOTES: RefCell<String> = const { RefCell::new(String::new()) };
}

pub fn begin() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        // libFuzzer's hook aborts, so nothing is printed while unwinding.
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            NOTES.with_borrow(|notes| eprint!("{notes}"));
            abort(panic);
        }));
    });
    NOTES.with_borrow_mut(String::clear);
}

pub fn note(text: impl Display) {
    static IS_LOUD: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("MASKWRIGHT_FUZZ_NOTES").is_some());
    match *IS_LOUD {
        true => eprintln!("note: {text}"),
        false => NOTES.with_borrow_mut(|notes| writeln!(notes, "note: {text}").unwrap()),
    }
}
