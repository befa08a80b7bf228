//! Every process can read `/proc/PID/cmdline`, so secrets are taken out of ours.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

/// The place of `arg_start` in `/proc/PID/stat`, counted from the field after the name.
const ARG_START: usize = 45;

/// Overwrites each value for which `is_secret(flag, value)` holds. Call it once the arguments have been parsed.
pub fn hide_arguments(is_secret: impl Fn(&str, &str) -> bool) -> io::Result<()> {
    let line = fs::read("/proc/self/cmdline")?;
    let mut previous = "";
    let mut offset = 0;
    for bytes in line.split(|byte| *byte == 0) {
        let argument = str::from_utf8(bytes).unwrap_or_default();
        let joined = argument.split_once('=').filter(|(flag, _)| flag.starts_with("--"));
        let readings = [Some((previous, argument)), joined];
        if let Some((_, value)) = readings.into_iter().flatten().find(|(flag, value)| is_secret(flag, value)) {
            blank(offset + bytes.len() - value.len(), value.len())?;
        }
        previous = argument;
        offset += bytes.len() + 1;
    }
    Ok(())
}

fn blank(offset: usize, length: usize) -> io::Result<()> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let start = stat.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(ARG_START)?.parse().ok());
    let start: u64 = start.ok_or_else(|| io::Error::other("/proc/self/stat does not say where the arguments are"))?;
    File::options().write(true).open("/proc/self/mem")?.write_all_at(&vec![b'*'; length], start + offset as u64)
}
