use tokio::sync::watch;

/// Asks a worker to end once its current job has returned. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct StopSignal(watch::Sender<bool>);

impl StopSignal {
    pub fn stop(&self) {
        self.0.send_replace(true);
    }

    pub fn is_stopped(&self) -> bool {
        *self.0.borrow()
    }

    pub(super) async fn stopped(&self) {
        // Cannot fail: the channel is open for as long as `self` lives.
        let _ = self.0.subscribe().wait_for(|&stopped| stopped).await;
    }
}
