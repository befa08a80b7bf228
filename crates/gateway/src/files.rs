//! Reading the files that people write: the configuration, skills and identities.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

const MAX_BYTES: u64 = 8 << 20;

/// A file's text: UTF-8, or the UTF-16 that Windows tools write. A byte order mark stays, as U+FEFF.
pub fn read_text(path: &Path) -> Result<String, String> {
    let file = File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    read_open_text(file, path)
}

/// As [`read_text`], where `path` only names the file in an error.
pub fn read_open_text(file: File, path: &Path) -> Result<String, String> {
    let name = path.display();
    let mut bytes = Vec::new();
    let size = file.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    if size.map_err(|error| format!("cannot read {name}: {error}"))? as u64 > MAX_BYTES {
        return Err(format!("{name} is larger than 8 MiB"));
    }
    decode(&bytes, UTF_8).ok_or_else(|| format!("{name} is not UTF-8 text; save it as UTF-8"))
}

/// The text, if the bytes are valid. A byte order mark overrules `encoding`, and stays as U+FEFF.
pub(crate) fn decode(bytes: &[u8], encoding: &'static Encoding) -> Option<String> {
    let encoding = Encoding::for_bom(bytes).map_or(encoding, |(marked, _)| marked);
    encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
}

/// What to add to an error about this text, whose cause may be one that no editor shows.
pub fn unseen_cause(text: &str) -> &'static str {
    if text.contains('\u{a0}') { "; it holds a no-break space, as text copied from a web page does" } else { "" }
}
