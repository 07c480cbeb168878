//! Runs the built command in a folder of given files.

// Each test binary compiles this module and uses its own part of it.
#![allow(dead_code)]

use std::fs;
use std::process::Command;

use tempfile::TempDir;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub folder: TempDir,
}

pub fn maskwright(arguments: &[&str], files: &[(&str, &[u8])]) -> Run {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskwright"));
    let output = command.args(arguments).current_dir(&folder).output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        folder,
    }
}

impl Run {
    /// The command printed no result, and a short message with all of `words`.
    #[track_caller]
    pub fn assert_error(&self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (status, ""), "{self:?}");
        assert!(self.stderr.contains("error: ") && self.stderr.len() < 600, "{self:?}");
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{self:?}");
    }
}
