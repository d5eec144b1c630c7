//! Sends what the board has queued for its channels. One that is down holds up no other.

mod formats;
mod post;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ConstantBuilder};
use crossbeam_channel::{Receiver, Sender, after, select, unbounded};

use crate::board::Board;
use crate::model::board::access::Caller;
use crate::model::webhooks::notification::{Channel, Notification};

const WAIT_MAX: Duration = Duration::from_secs(5);
/// A busy board commits thousands of times a second, and no message is that urgent.
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// With its jitter, the pause is up to twice this.
const PAUSE_AFTER_FAULT: Duration = Duration::from_millis(2500);

/// The state of the thread that starts deliveries.
struct Notifier {
    board: Arc<Board>,
    public_url: String,
    /// The names of the channels that have a delivery under way.
    busy_channels: HashSet<String>,
    /// A delivery sends its channel's name here when it ends.
    delivery_ended: Sender<String>,
}

pub fn start(board: &Arc<Board>, public_url: &str) {
    let (delivery_ended, ended_deliveries) = unbounded();
    let notifier = Notifier {
        board: Arc::clone(board),
        public_url: public_url.to_owned(),
        busy_channels: HashSet::new(),
        delivery_ended,
    };
    let commits = board.commits();
    std::thread::spawn(move || notifier.run(&commits, &ended_deliveries));
}

impl Notifier {
    fn run(mut self, commits: &Receiver<()>, ended_deliveries: &Receiver<String>) {
        let mut last_watch = Instant::now();
        loop {
            if last_watch.elapsed() >= WAIT_MAX {
                last_watch = Instant::now();
                if let Err(fault) = self.board.watch_for_a_stoppage() {
                    log::error!("could not look for stopped work: {fault}");
                }
            }
            let wait = self.start_due_deliveries();
            std::thread::sleep(PAUSE_BETWEEN_LOOKS);
            select! {
                recv(commits) -> _ => {}
                recv(ended_deliveries) -> name => {
                    self.busy_channels.remove(&name.expect("the notifier holds a sender"));
                }
                recv(after(wait)) -> _ => {}
            }
        }
    }

    /// Starts each idle channel's next message if it is due, and says how soon to look again.
    fn start_due_deliveries(&mut self) -> Duration {
        let now = self.board.now();
        let messages = match self.board.read(&Caller::Relay, |tx| tx.next_messages()) {
            Ok(messages) => messages,
            Err(fault) => {
                log::error!("could not look for notifications to send: {fault}");
                return WAIT_MAX;
            }
        };
        let mut wait = WAIT_MAX;
        for (channel, message) in messages {
            if message.next_at > now {
                wait = wait.min(message.next_at.since(now));
            } else if self.busy_channels.insert(channel.name.clone()) {
                self.start_delivery(channel, message);
            }
        }
        wait
    }

    fn start_delivery(&self, channel: Channel, message: Notification) {
        let board = Arc::clone(&self.board);
        let public_url = self.public_url.clone();
        let ended = self.delivery_ended.clone();
        std::thread::spawn(move || {
            deliver(&board, &channel, &message, &public_url);
            ended.send(channel.name)
        });
    }
}

/// Makes one try at a message, and records how it went.
fn deliver(board: &Board, channel: &Channel, message: &Notification, public_url: &str) {
    let failure = post::post(channel, message, public_url).err();
    if let Some(failure) = &failure
        && message.tries == 0
    {
        log::warn!("A notification has not reached {}. {}", channel.name, failure.reason);
    }
    // Until this is on disk, as when that is full, the message would be sent again and again.
    let record = || {
        let id = message.id.clone();
        let failure = failure.clone();
        board.write(&Caller::Relay, move |tx| tx.note_a_try(&id, failure))
    };
    let pauses =
        ConstantBuilder::new().with_delay(PAUSE_AFTER_FAULT).with_jitter().without_max_times();
    record
        .retry(pauses)
        .notify(|fault, _| log::debug!("a notification's try is not recorded yet: {fault}"))
        .call()
        .expect("it is tried until it succeeds");
}
