//! Passes signals to the scheduler's loop.

use std::thread;

use tokio::signal::unix::{SignalKind, signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// SIGTERM or SIGINT, which somebody meant.
    Stop,
    /// The terminal has closed.
    HangUp,
    ChildEnded,
}

pub fn forward(send: impl Fn(Signal) + Clone + Send + 'static) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let meanings = [
        (SignalKind::terminate(), Signal::Stop),
        (SignalKind::interrupt(), Signal::Stop),
        (SignalKind::hangup(), Signal::HangUp),
        (SignalKind::child(), Signal::ChildEnded),
    ];
    for (kind, meaning) in meanings {
        let (mut signals, send) = (runtime.block_on(async { signal(kind) })?, send.clone());
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                send(meaning);
            }
        });
    }
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}
