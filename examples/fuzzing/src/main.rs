//! Prints the invoice for each file that it is given.

fn main() -> std::io::Result<()> {
    for file in std::env::args().skip(1) {
        match shop::invoice(&std::fs::read(&file)?) {
            Ok(invoice) => println!("{invoice}"),
            Err(reason) => println!("{file}: {reason}"),
        }
    }
    Ok(())
}
