//! How the server's threads say that it can no longer answer.

use std::io;

use crossbeam_channel::{Receiver, Sender};

/// The sending end of the channel on which the server's owner hears of its failure.
#[derive(Clone)]
pub struct FailureSender(Sender<io::Error>);

pub fn channel() -> (FailureSender, Receiver<io::Error>) {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    (FailureSender(sender), receiver)
}

impl FailureSender {
    /// Reports a failure. The first one ends the process, so any other is only logged.
    pub fn report(&self, error: io::Error) {
        if let Err(unsent) = self.0.try_send(error) {
            log::debug!("the server has failed again: {}", unsent.into_inner());
        }
    }
}
