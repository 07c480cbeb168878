//! Runs the program on each file of a folder, for a build that measures coverage.

fn main() -> std::io::Result<()> {
    let folder = std::env::args().nth(1).expect("the argument is a folder");
    let replay = || {
        for file in std::fs::read_dir(folder)? {
            programs::run(&std::fs::read(file?.path())?);
        }
        Ok(())
    };
    // This build is not optimised, so its frames are larger than the fuzzer's.
    let thread = std::thread::Builder::new().stack_size(1 << 30).spawn(replay)?;
    thread.join().expect("the program catches its panics")
}
