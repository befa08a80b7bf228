//! Running a token's program to its end, within limits.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const OUTPUT_LIMIT: usize = 16 << 10;
/// A program may leave a daemon behind that holds its pipes open.
const AFTER_EXIT: Duration = Duration::from_millis(500);

pub(super) struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// A program that is killed with all that it started, unless it has ended by itself.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let group = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        // An error only says that the group is gone already.
        group.map(|group| kill_process_group(group, Signal::KILL));
    }
}

pub(super) async fn run(mut command: Command) -> Result<Ended, String> {
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut running = Running(command.spawn().map_err(|error| format!("it cannot be started: {error}"))?);
    match timeout(TIME_LIMIT, finish(&mut running.0)).await {
        Ok(ended) => ended.map_err(|error| error.to_string()),
        Err(_) => Err(format!("it did not end within {} s", TIME_LIMIT.as_secs())),
    }
}

async fn finish(child: &mut Child) -> io::Result<Ended> {
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, stderr) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
    let mut printed = Vec::new();
    let mut said = Vec::new();
    let reading = async { tokio::try_join!(read_all(stdout, &mut printed), read_start(stderr, &mut said)) };
    let exit = async {
        child.wait().await?;
        sleep(AFTER_EXIT).await;
        io::Result::Ok(())
    };
    tokio::select! {
        biased;
        read = reading => read.map(drop)?,
        exited = exit => exited?,
    }
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(Ended { status: child.wait().await?, stdout: text(&printed), stderr: text(&said) })
}

async fn read_all(pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) -> io::Result<()> {
    if pipe.take(OUTPUT_LIMIT as u64 + 1).read_to_end(bytes).await? > OUTPUT_LIMIT {
        return Err(io::Error::other(format!("it printed more than {} KiB", OUTPUT_LIMIT >> 10)));
    }
    Ok(())
}

/// Reads on past the limit, so that a talkative program is not held up.
async fn read_start(mut pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) -> io::Result<()> {
    (&mut pipe).take(OUTPUT_LIMIT as u64).read_to_end(bytes).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.map(drop)
}
