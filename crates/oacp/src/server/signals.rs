use tokio::signal::unix::{self, SignalKind};

#[derive(PartialEq, Eq)]
pub enum Signal {
    Stop,
    Reload,
}

pub struct Signals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
    hang_up: unix::Signal,
}

impl Signals {
    pub fn listen() -> Result<Self, String> {
        let listen = |kind| unix::signal(kind).map_err(|error| format!("cannot listen for signals: {error}"));
        // Unheard, this one kills a process whose file passes `ulimit -f`. Heard, the write fails as on a full disk.
        drop(listen(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        let (terminate, interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
        Ok(Self { terminate, interrupt, hang_up: listen(SignalKind::hangup())? })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.terminate.recv() => Signal::Stop,
            _ = self.interrupt.recv() => Signal::Stop,
            _ = self.hang_up.recv() => Signal::Reload,
        }
    }

    pub async fn stop(&mut self) {
        while self.next().await != Signal::Stop {}
    }
}
