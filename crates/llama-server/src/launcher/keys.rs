//! Refuses to serve other machines without an API key.
//!
//! llama-server lets a local client run its tools without a key, and behind the proxy all its clients
//! look local. It also starts with no key at all if those that it is given are empty.

use std::fs;
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// What llama-server takes its keys from.
#[derive(Default)]
pub struct Keys {
    /// Each is a row of CSV.
    pub lists: Vec<String>,
    pub files: Vec<PathBuf>,
}

impl Keys {
    pub fn check_for(&self, address: IpAddr) -> Result<()> {
        ensure!(
            address.is_loopback() || self.has_one()?,
            "other machines can reach {address}, so it needs a key in --api-key, or in a regular \
             file that --api-key-file names"
        );
        Ok(())
    }

    fn has_one(&self) -> Result<bool> {
        if self.lists.iter().any(|list| list.contains(|c| c != ',' && c != '"')) {
            return Ok(true);
        }
        // Reading a pipe would leave nothing in it for llama-server.
        for file in self.files.iter().filter(|file| file.is_file()) {
            let text = fs::read_to_string(file)
                .with_context(|| format!("cannot read the keys in {}", file.display()))?;
            if text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#')) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn may_serve_others(keys: &Keys) -> bool {
        assert!(keys.check_for(Ipv4Addr::LOCALHOST.into()).is_ok());
        keys.check_for(Ipv4Addr::UNSPECIFIED.into()).is_ok()
    }

    #[test]
    fn an_empty_list_is_no_key() {
        assert!(!may_serve_others(&Keys::default()));
        for (list, has_key) in [("", false), (",", false), ("\"\",", false), (",k", true)] {
            let keys = Keys { lists: vec![list.into()], ..Keys::default() };
            assert_eq!(may_serve_others(&keys), has_key, "{list}");
        }
    }

    #[test]
    fn a_file_needs_a_line_that_is_neither_empty_nor_a_comment() {
        let folder = tempfile::tempdir().unwrap();
        let keys = Keys { files: vec![folder.path().join("keys")], ..Keys::default() };
        assert!(!may_serve_others(&keys));
        for (text, has_key) in [("", false), ("\r\n# k\n\n", false), ("# mine\r\nk", true)] {
            fs::write(&keys.files[0], text).unwrap();
            assert_eq!(may_serve_others(&keys), has_key, "{text:?}");
        }
    }
}
