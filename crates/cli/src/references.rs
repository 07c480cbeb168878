//! Finds the files that a schema's references name, since the library never reads the disk.
//!
//! A reference is followed twice: as a path from the folder of its file, and as a URI from that
//! file's `$id` or its own URI. The library is given the file under the URI that it will ask for.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use maskwright_cases::Kind;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use referencing::{Uri, uri};
use serde_json::Value;

use crate::grammar_text::GrammarText;

/// File names have these, and URIs may not.
const NOT_IN_URIS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'|');

/// The URI of a file.
pub fn file_uri(path: &Path) -> Result<String> {
    const NOT_IN_PATHS: &AsciiSet =
        &NOT_IN_URIS.add(b'#').add(b'%').add(b'?').add(b'[').add(b']').add(b'{').add(b'}');
    let path = path.canonicalize()?.to_string_lossy().replace('\\', "/");
    Ok(format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), NOT_IN_PATHS)))
}

/// Each file that `json`, which has the URI `address`, leads to from `folder`, with its own URI.
/// A missing file is left out: the library reports it if the schema really needs it.
pub fn documents(json: &str, address: &str, folder: &Path) -> Result<Vec<(String, GrammarText)>> {
    let root = uri::from_str("")?;
    let mut pending = references(json, &uri::from_str(address)?, folder);
    let (mut documents, mut paths, mut scanned) = (Vec::new(), HashMap::new(), HashSet::new());
    while let Some((uri, path)) = pending.pop() {
        let canonical = path.canonicalize()?;
        if let Some(earlier) = paths.insert(uri.to_string(), canonical.clone()) {
            ensure!(
                earlier == canonical,
                "references to {} and {} cannot be told apart; put `#` after the schema's file name",
                earlier.display(),
                canonical.display()
            );
            continue;
        }
        let file = GrammarText::read_alone(&path, Kind::JsonSchema)?;
        if scanned.insert(canonical) {
            pending.extend(references(&file.text, &uri, path.parent().unwrap_or(folder)));
        }
        let short = uri.as_str().strip_prefix(root.as_str()).unwrap_or(uri.as_str());
        documents.push((short.to_owned(), file));
    }
    Ok(documents)
}

/// The URI and the path of each file that one text names.
fn references(json: &str, address: &Uri<String>, folder: &Path) -> Vec<(Uri<String>, PathBuf)> {
    let Ok(root) = serde_json::from_str::<Value>(json) else { return Vec::new() };
    let id = root.get("$id").or(root.get("id")).and_then(Value::as_str);
    let base = id.and_then(|id| join(address, id)).unwrap_or_else(|| address.clone());
    let (mut found, mut pending) = (Vec::new(), vec![&root]);
    while let Some(value) = pending.pop() {
        let named = ["$ref", "$dynamicRef"].into_iter().filter_map(|key| value.get(key)?.as_str());
        found.extend(named.filter_map(|reference| file_of(reference, &base, folder)));
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|members| members.values()));
    }
    found
}

fn file_of(reference: &str, base: &Uri<String>, folder: &Path) -> Option<(Uri<String>, PathBuf)> {
    let address = reference.split('#').next().filter(|address| !address.is_empty())?;
    let uri = join(base, address)?;
    // An absolute reference names a file only if it lies below the folder of its base.
    let relative = match address.starts_with('/') || address.contains(':') {
        true => uri.as_str().strip_prefix(join(base, ".")?.as_str())?,
        false => address,
    };
    let path = folder.join(&*percent_decode_str(relative).decode_utf8_lossy());
    path.is_file().then_some((uri, path))
}

fn join(base: &Uri<String>, reference: &str) -> Option<Uri<String>> {
    let address = utf8_percent_encode(reference.split('#').next()?, NOT_IN_URIS).to_string();
    uri::resolve_against(&base.borrow(), &address).ok()
}
